#include "viewer/nuclei.hpp"

#include <nlohmann/json.hpp>

#include <numeric>

#include "detection/cells/types.hpp"
#include "detection/cells_file.hpp"
#include "measurement/region.hpp"

namespace oncoscale::viewer {
namespace {

using detection::CellRow;
using detection::CellTable;

constexpr double kLongestRayUm = 32, kClickReachUm = 6;
constexpr double kDensityCellUm = 32, kOpaquePerMm2 = 12'000;
constexpr int64_t kMostDensityCellsASide = 1024;

int64_t pixels_in(double microns, io::Mpp mpp) {
  return std::llround(std::ceil(microns / std::min(mpp.x, mpp.y)));
}

}  // namespace

Nuclei::Nuclei(const io::fs::path& path)
    : table_(path, CellTable::Needs::centres),
      plane_{table_.slide_size(), table_.mpp(), table_.frame().bounds} {
  detection::CellsTissue tissue = detection::read_tissue(io::Hdf5Reader(path));
  packed_mask_ = std::move(tissue.mask);
  damaged_ = std::move(tissue.damaged);
  if (packed_mask_) mask_ = tiling::TissueMask::unpack(*packed_mask_);

  std::vector<std::string> names{"score"};
  if (table_.has_outlines())
    names.insert(names.end(), detection::kMeasurements.begin(), detection::kMeasurements.end());
  for (const std::string& name : names) {
    // From the 2nd to the 98th percentile of short runs from all over the slide.
    constexpr int64_t kRuns = 64;
    constexpr int64_t kRun = 64;
    std::vector<float> sample;
    for (int64_t begin = 0; begin < table_.size(); begin += std::max(kRun, table_.size() / kRuns))
      std::ranges::copy_if(table_.column<float>(name, {begin, std::min(begin + kRun, table_.size())}),
                           std::back_inserter(sample), [](float value) { return std::isfinite(value); });
    std::ranges::sort(sample);
    const std::size_t tail = sample.size() / 50;
    measures_.emplace_back(name,
                           sample.empty() ? Range() : Range{sample[tail], sample[sample.size() - 1 - tail]});
  }

  const Size size = plane_.size;
  density_side_ = std::max(pixels_in(kDensityCellUm, plane_.mpp),
                           ceil_div(std::max(size.width, size.height), kMostDensityCellsASide));
  density_grid_ = {ceil_div(size.width, density_side_), ceil_div(size.height, density_side_)};
}

io::Json Nuclei::describe() const {
  io::Json about{{"count", table_.size()},
                 {"model", table_.model()},
                 {"outlines", table_.has_outlines()},
                 {"ray_step", {table_.frame().ray_step.x, table_.frame().ray_step.y}},
                 {"has_mask", packed_mask_.has_value()},
                 {"opaque_per_mm2", kOpaquePerMm2},
                 {"damaged", io::Json::array()}};
  for (std::size_t type = 0; type < types(); ++type)
    about["types"].push_back(
        {{"name", table_.has_outlines() ? table_.frame().types[type] : detection::kUntyped},
         {"colour", detection::colour_of_type(table_.has_outlines() ? type : 2).rgb}});
  for (const auto& [name, range] : measures_)
    about["measures"].push_back({{"name", name}, {"least", range.least}, {"greatest", range.greatest}});
  for (const Rect& rect : damaged_) about["damaged"].push_back({rect.x, rect.y, rect.width, rect.height});
  return about;
}

Nuclei::Range Nuclei::range_of(const std::string& measure) const {
  for (const auto& [name, range] : measures_) {
    if (name == measure) return range;
  }
  if (!measure.empty()) fail("these nuclei have no such measurement");
  return {};
}

void Nuclei::each_shown(const Rect& rect, const Style& style, bool outlines, const auto& visit) const {
  const Range range = range_of(style.measure);
  const float spread = std::max(range.greatest - range.least, 1e-9F);
  const auto within = [](double at, int64_t begin, int64_t end) {
    return at >= static_cast<double>(begin) && at < static_cast<double>(end);
  };
  for (const CellTable::Rows rows : table_.rows_near(rect)) {
    const auto xs = table_.column<double>("x", rows);
    const auto ys = table_.column<double>("y", rows);
    const auto scores = table_.column<float>("score", rows);
    const auto kinds = table_.types(rows);
    const auto values =
        style.measure.empty() ? std::vector<float>() : table_.column<float>(style.measure, rows);
    const auto rays =
        outlines ? table_.column<detection::Rays>("rays", rows) : std::vector<detection::Rays>();
    for (std::size_t i = 0; i < xs.size(); ++i) {
      const Level0Point centre{xs[i] + 0.5, ys[i] + 0.5};
      if (!style.shows(scores[i], kinds[i]) || !within(centre.x, rect.x, rect.right()) ||
          !within(centre.y, rect.y, rect.bottom()))
        continue;
      const float place = values.empty() ? 0 : 255 * (values[i] - range.least) / spread;
      const std::uint8_t colour =
          values.empty() ? kinds[i] : static_cast<std::uint8_t>(place > 0 ? std::min(place, 255.F) : 0);
      visit(centre, colour, outlines ? &rays[i] : nullptr);
    }
  }
}

Bytes Nuclei::marks(const Square& square, const Style& style, bool outlines) const {
  const Rect rect = square.level0();
  Bytes marks;
  each_shown(rect.grown(pixels_in(kLongestRayUm, plane_.mpp)), style, outlines && table_.has_outlines(),
             [&](Level0Point centre, std::uint8_t colour, const detection::Rays* rays) {
               const std::array place{static_cast<float>(centre.x - static_cast<double>(rect.x)),
                                      static_cast<float>(centre.y - static_cast<double>(rect.y))};
               marks.append(reinterpret_cast<const char*>(place.data()), sizeof place)
                   .push_back(static_cast<char>(colour));
               if (rays != nullptr) marks.append(rays->begin(), rays->end());
             });
  return marks;
}

std::shared_ptr<const Nuclei::DensityMap> Nuclei::density_map(const Style& style) const {
  const std::lock_guard lock(density_mutex_);
  if (density_ && density_->style == style) return density_;
  // A cell has a count for each type, or else its count and the sum of its colours.
  const bool by_type = style.measure.empty();
  const std::size_t width = by_type ? types() : 2;
  std::vector<std::uint32_t> sums(density_grid_.area() * width);
  const double per_pixel = 1 / static_cast<double>(density_side_);
  each_shown(whole(plane_.size), style, false, [&](Level0Point centre, std::uint8_t colour, const void*) {
    const auto cell = static_cast<int64_t>(centre.y * per_pixel) * density_grid_.width +
                      static_cast<int64_t>(centre.x * per_pixel);
    ++sums[cell * width + (by_type ? colour : 0)];
    if (!by_type) sums[cell * width + 1] += colour;
  });
  DensityMap map{style, std::vector<Shade>(density_grid_.area())};
  const double cell_mm2 = plane_.mpp.x * plane_.mpp.y / (per_pixel * per_pixel) * 1e-6;
  for (std::size_t cell = 0; cell < map.cells.size(); ++cell) {
    const std::span own(&sums[cell * width], width);
    const std::uint32_t count = by_type ? std::reduce(own.begin(), own.end()) : own[0];
    if (count == 0) continue;
    map.cells[cell] = {
        static_cast<std::uint8_t>(by_type ? std::ranges::max_element(own) - own.begin() : own[1] / count),
        static_cast<std::uint8_t>(255 * std::sqrt(std::min(1.0, count / cell_mm2 / kOpaquePerMm2)))};
  }
  return density_ = std::make_shared<DensityMap>(std::move(map));
}

Bytes Nuclei::density(const Square& square, const Style& style) const {
  const std::shared_ptr<const DensityMap> map = density_map(style);
  return sample_shades(square, [&](double x, double y) {
    const int64_t column = static_cast<int64_t>(x) / density_side_;
    const int64_t row = static_cast<int64_t>(y) / density_side_;
    return whole(density_grid_).contains(column, row) ? map->cells[row * density_grid_.width + column]
                                                      : Shade();
  });
}

Bytes Nuclei::tissue(const Square& square) const {
  if (!packed_mask_) fail("these results have no tissue mask");
  return sample_shades(square, [&](double x, double y) -> Shade {
    if (!whole(plane_.size).contains(static_cast<int64_t>(x), static_cast<int64_t>(y))) return {};
    return {mask_.at({x - 0.5, y - 0.5}), 255};
  });
}

io::Json Nuclei::at(Level0Point point, const Style& style) const {
  const Rect pixel{std::llround(point.x), std::llround(point.y), 1, 1};
  point = {point.x - 0.5, point.y - 0.5};
  std::optional<CellRow> best;
  std::pair least{true, kClickReachUm};  // whether the point is outside it, and how far from its centre
  table_.read(pixel.grown(pixels_in(kLongestRayUm, plane_.mpp)), [&](const std::vector<CellRow>& rows) {
    for (const CellRow& row : rows) {
      const Level0Point centre = row.nucleus.position();
      const std::pair own{
          !table_.has_outlines() || !detection::contains(table_.frame().outline(row), point),
          std::hypot((centre.x - point.x) * plane_.mpp.x, (centre.y - point.y) * plane_.mpp.y)};
      if (own >= least || !style.shows(row.nucleus.score, row.type)) continue;
      least = own;
      best = row;
    }
  });
  if (!best) return nullptr;
  io::Json found{{"x", best->nucleus.position().x}, {"y", best->nucleus.position().y}, {"type", best->type}};
  found["values"]["score"] = best->nucleus.score;
  if (!table_.has_outlines()) return found;
  found["rays"] = best->rays;
  for (std::size_t m = 0; m < detection::kMeasurements.size(); ++m)
    found["values"][detection::kMeasurements.at(m)] = best->measurements.at(m);
  for (std::size_t type = 0; type < types(); ++type)
    found["probabilities"].push_back(static_cast<float>(best->probabilities.at(type)) *
                                     detection::kProbabilityStep);
  return found;
}

io::Json Nuclei::count(const Rings& rings, float threshold) const {
  measurement::Shape shape;
  measurement::Box box;
  for (const std::vector<Level0Point>& ring : rings) {
    for (Level0Point from = ring.back(); const Level0Point to : ring) {
      shape.edges.push_back({plane_.point(from.x, from.y), plane_.point(to.x, to.y)});
      box.add({to.x, to.y});
      from = to;
    }
  }
  const measurement::Region region({shape}, plane_.box());
  const Rect near{std::llround(box.least.x), std::llround(box.least.y), std::llround(box.width()),
                  std::llround(box.height())};
  std::vector<int64_t> counts(types());
  each_shown(intersect(near.grown(2), whole(plane_.size)), {threshold}, false,
             [&](Level0Point centre, std::uint8_t type, const void*) {
               if (region.contains(plane_.point(centre.x, centre.y))) ++counts[type];
             });
  io::Json found{{"counts", counts}, {"area_mm2", nullptr}};
  if (!packed_mask_) return found;
  std::call_once(tissue_made_, [&] { tissue_.emplace(plane_, *packed_mask_, damaged_); });
  found["area_mm2"] = region.areas(tissue_.value(), 0)[measurement::kWholeRegion] * 1e-6;
  return found;
}

}  // namespace oncoscale::viewer
