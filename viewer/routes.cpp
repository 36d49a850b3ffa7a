#include "viewer/routes.hpp"

#include <nlohmann/json.hpp>

#include "core/host.hpp"
#include "core/text.hpp"
#include "io/gzip.hpp"
#include "io/slides/scale.hpp"
#include "tiling/labels/outlines.hpp"
#include "web/refusal.hpp"

namespace oncoscale::viewer {
namespace {

using web::HttpExchange;
using web::Parameters;
using web::refuse;

constexpr int kMostBusyThreads = 4;  // others share a login node
constexpr int64_t kDecodedBytes = 64 << 20, kMostBodyBytes = 4 << 20, kMostHitBytes = 64 << 20;
constexpr std::size_t kLongestClass = 100;
constexpr double kCoarsestMarksUm = 5;

Square square_in(const Parameters& query, int greatest_zoom = Square::kGreatestZoom) {
  return {query.integer("z", Square::kLeastZoom, greatest_zoom).value_or(0),
          query.whole("x", 0, io::kMaxSlideSide).value_or(0),
          query.whole("y", 0, io::kMaxSlideSide).value_or(0)};
}

Style style_in(const Parameters& query) {
  return {static_cast<float>(query.number("threshold", 0, 1).value_or(0)),
          static_cast<std::uint32_t>(query.whole("hidden", 0, UINT32_MAX).value_or(0)),
          query.text("by").value_or("")};
}

io::Json body_of(HttpExchange& exchange) {
  if (exchange.length > kMostBodyBytes)
    refuse(413, "a region may have {} of corners", bytes_text(kMostBodyBytes));
  Bytes text;
  exchange.read_body([&](std::string_view piece) { text += piece; });
  return web::parse_body(text);
}

Rings rings_in(const io::Json& request) {
  Rings rings;
  for (const io::Json& corners : request.at("rings")) {
    if (corners.size() < 3) refuse(400, "a region needs at least three corners");
    rings.emplace_back();
    for (const io::Json& corner : corners)
      rings.back().push_back({tiling::checked_coordinate(corner.at(0).get<double>()),
                              tiling::checked_coordinate(corner.at(1).get<double>())});
  }
  if (rings.empty()) refuse(400, "a region needs at least three corners");
  return rings;
}

template <class T>
io::Json or_null(const std::optional<T>& value) {
  return value ? io::Json(*value) : io::Json();
}

void add_outlines(const io::fs::path& file, const Rect& bounds, bool is_drawn, io::Json& list) try {
  if (!io::fs::exists(file)) return;
  for (const tiling::Outline& outline : tiling::read_outlines(file, bounds)) {
    io::Json rings = io::Json::array();
    for (const std::vector<Level0Point>& ring : outline.rings) {
      io::Json& corners = rings.emplace_back(io::Json::array());
      for (const Level0Point corner : ring) corners.push_back({corner.x, corner.y});
    }
    if (!rings.empty())
      list.push_back({{"class", outline.shown_class()}, {"rings", rings}, {"drawn", is_drawn}});
  }
} catch (const Error& error) {
  fail("{}: {}", file.string(), error.what());
}

}  // namespace

Routes::Routes(std::vector<Entry> cohort, const io::fs::path& regions)
    : cohort_(std::move(cohort)),
      drawn_(regions),
      gate_(std::min(kMostBusyThreads, 1 + usable_cores())),
      cache_(kDecodedBytes) {}

std::shared_ptr<const SlidePixels> Routes::pixels(int64_t slide) {
  return pixels_.get(slide, [&] {
    const Entry& entry = cohort_[slide];
    const std::optional<Size> size =
        entry.size || entry.cells.empty() ? entry.size : nuclei(slide)->table().slide_size();
    const std::lock_guard lock(hdf5_);
    return std::make_shared<SlidePixels>(entry, size);
  });
}

std::shared_ptr<const Nuclei> Routes::nuclei(int64_t slide) {
  if (cohort_[slide].cells.empty()) refuse(404, "this slide has no nuclei");
  return nuclei_.get(slide, [&] {
    const std::lock_guard lock(hdf5_);
    return std::make_shared<Nuclei>(cohort_[slide].cells);
  });
}

std::shared_ptr<const HeatMap> Routes::heat_map(int64_t slide) {
  if (cohort_[slide].heat_map.empty()) refuse(404, "this slide has no heat map");
  return heat_maps_.get(slide, [&] { return std::make_shared<HeatMap>(cohort_[slide].heat_map); });
}

Rect Routes::bounds_of(int64_t slide) try { return pixels(slide)->info().bounds; } catch (const Error&) {
  if (cohort_[slide].cells.empty()) fail("regions and hits cannot be placed without the slide");
  return nuclei(slide)->table().frame().bounds;
}

io::Json Routes::describe_cohort() const {
  io::Json slides = io::Json::array();
  for (const Entry& entry : cohort_)
    slides.push_back({{"title", entry.title},
                      {"patient", entry.patient},
                      {"nuclei", or_null(entry.nuclei)},
                      {"tissue_mm2", or_null(entry.tissue_mm2)},
                      {"has_heat_map", !entry.heat_map.empty()},
                      {"has_hits", !entry.hits.empty()},
                      {"warnings", entry.warnings}});
  return {{"slides", slides}, {"regions_folder", drawn_.folder().string()}};
}

// A file that cannot be read costs only its layer.
io::Json Routes::describe(int64_t slide) {
  const Entry& entry = cohort_[slide];
  io::Json about{{"problems", io::Json::array()}, {"mpp", or_null(entry.mpp)}};
  const auto attempt = [&](bool is_wanted, const auto& add) {
    try {
      if (is_wanted) add();
    } catch (const Error& error) {
      about["problems"].push_back(error.what());
    }
  };
  if (entry.size) about["size"] = {entry.size->width, entry.size->height};
  attempt(true, [&] {
    const std::shared_ptr<const SlidePixels> opened = pixels(slide);
    const io::SlideInfo& info = opened->info();
    about["size"] = {info.size().width, info.size().height};
    about["scanned"] = {info.bounds.x, info.bounds.y, info.bounds.width, info.bounds.height};
    if (const auto known = io::find_mpp(info, entry.mpp, std::nullopt)) about["mpp"] = known->mpp.x;
  });
  attempt(!entry.cells.empty(), [&] {
    const std::shared_ptr<const Nuclei> opened = nuclei(slide);
    const io::Json size{opened->table().slide_size().width, opened->table().slide_size().height};
    if (about.value("size", size) != size) fail("{} is of a slide of another size", entry.cells.string());
    about.update({{"nuclei", opened->describe()}, {"size", size}, {"mpp", opened->table().mpp().x}});
  });
  attempt(!entry.heat_map.empty(), [&] { about["classes"] = heat_map(slide)->classes(); });
  attempt(true, [&] { about["regions"] = regions_of(slide); });
  attempt(!entry.hits.empty(), [&] {
    const Rect bounds = bounds_of(slide);
    about.update({{"origin", {bounds.x, bounds.y}}, {"hits", io::read_file(entry.hits, kMostHitBytes)}});
  });
  return about;
}

io::Json Routes::regions_of(int64_t slide) {
  io::Json list = io::Json::array();
  const Rect bounds = bounds_of(slide);
  add_outlines(cohort_[slide].regions, bounds, false, list);
  if (!cohort_[slide].shares_name) add_outlines(drawn_.file_of(cohort_[slide].name), bounds, true, list);
  return list;
}

Routes::Reply Routes::read(const std::string& what, int64_t slide, const Parameters& query) {
  const auto picture = [](Bytes jpeg) {
    return Reply{std::move(jpeg),
                 {{"Content-Type", "image/jpeg"}, {"Cache-Control", "private, max-age=3600"}}};
  };
  const auto packed = [](const Bytes& bytes) {
    return Reply{io::gzip_member(bytes),
                 {{"Content-Type", "application/octet-stream"}, {"Content-Encoding", "gzip"}}};
  };
  if (what == "about") return {io::json_text(describe(slide))};
  if (what == "thumbnail") return picture(pixels(slide)->thumbnail(cache_));
  if (what == "pixels") return picture(pixels(slide)->square(cache_, square_in(query, 0)));
  if (what == "tissue") return packed(nuclei(slide)->tissue(square_in(query)));
  if (what == "density") return packed(nuclei(slide)->density(square_in(query), style_in(query)));
  if (what == "heat") {
    const std::shared_ptr<const HeatMap> map = heat_map(slide);
    const int64_t of_class = query.whole("class", 0, std::ssize(map->classes()) - 1).value_or(0);
    return packed(map->shades(square_in(query), static_cast<std::size_t>(of_class)));
  }
  if (what == "marks") {
    const Square square = square_in(query);
    if (square.downsample() * nuclei(slide)->table().mpp().x > kCoarsestMarksUm && square.zoom < 0)
      refuse(400, "nuclei are not sent one by one at this zoom");
    return {nuclei(slide)->marks(square, style_in(query), query.whole("outlines", 0, 1) == 1),
            {{"Content-Type", "application/octet-stream"}}};
  }
  if (what != "nucleus") refuse(404, "there is no such page");
  const auto along = [&](const char* name) {
    return query.number(name, -io::kMaxSlideSide, io::kMaxSlideSide).value_or(0);
  };
  return {io::json_text(nuclei(slide)->at({along("x"), along("y")}, style_in(query)))};
}

io::Json Routes::act(const std::string& what, int64_t slide, const io::Json& request) {
  const Rings rings = rings_in(request);
  if (what == "count") return nuclei(slide)->count(rings, request.value("threshold", 0.F));
  if (cohort_[slide].shares_name)
    fail(
        "regions are saved under a slide's name, which another slide here has too; view each folder alone, "
        "with its own --regions");
  if (what == "save") {
    const std::string name(trim(request.at("class").get<std::string>()));
    if (name.empty() || name.size() > kLongestClass)
      refuse(400, "a region needs a class, of at most {} letters", kLongestClass);
    drawn_.add(cohort_[slide].name, bounds_of(slide), rings[0], name);
  } else if (what == "remove") {
    drawn_.remove(cohort_[slide].name, bounds_of(slide), rings[0]);
  } else {
    refuse(404, "there is no such page");
  }
  return regions_of(slide);
}

void Routes::answer(std::string_view path, HttpExchange& exchange) {
  if (path == "cohort") return exchange.reply(200, io::json_text(describe_cohort()));
  const std::vector<std::string_view> parts = split(path, '/');
  if (parts.size() != 2) refuse(404, "there is no such page");
  const bool is_post = exchange.method == "POST";
  if (!is_post && exchange.method != "GET") refuse(405, "only GET and POST are answered");
  Reply reply;
  try {
    const int64_t slide =
        Parameters(io::Json{{"slide", parts[0]}}).whole("slide", 0, std::ssize(cohort_) - 1).value();
    const io::Json request = is_post ? body_of(exchange) : io::Json();
    const std::lock_guard busy(gate_);
    reply = is_post ? Reply{io::json_text(act(std::string(parts[1]), slide, request))}
                    : read(std::string(parts[1]), slide, Parameters::from_query(exchange.query));
  } catch (const web::Refusal&) {
    throw;
  } catch (const io::Json::exception&) {
    refuse(400, "the request is not a region in JSON");
  } catch (const UsageError& error) {
    refuse(400, "{}", error.what());
  } catch (const Error& error) {
    refuse(422, "{}", error.what());  // whoever has the token may know the cause
  }
  exchange.reply(200, reply.body, reply.headers);
}

}  // namespace oncoscale::viewer
