// The routes that give out a user's data.
#include "core/geometry.hpp"
#include "core/timer.hpp"
#include "dmr/outputs.hpp"
#include "dmr/service/api/routes.hpp"
#include "dmr/service/store/region_table.hpp"
#include "web/refusal.hpp"
#include "web/url.hpp"

namespace oncoscale::dmr::service {
namespace {

constexpr std::size_t kViewSamples = 64;
constexpr std::int64_t kViewWindows = 20'000, kViewValues = 250'000, kUsualWindows = 1024;
constexpr int kTopLevel = 28;

io::fs::path results_of(const ApiRequest& request) {
  const io::Json job = request.jobs.find_done(request.user.id, request.kind, request.job["id"]);
  return request.jobs.folder().results(job["id"], job["attempts"]);
}

web::Headers attachment(const std::string& name) {
  return {{"Content-Type", "application/octet-stream"},
          {"Content-Disposition", "attachment; filename*=UTF-8''" + web::percent_encoded(name)}};
}

}  // namespace

void send_upload(ApiRequest& request) {
  const io::Json job = request.jobs.find_done(request.user.id, request.kind, request.job["id"]);
  request.exchange.reply_with(io::InputFile(request.jobs.folder().upload(job["id"])),
                              attachment(job["settings"]["file"]));
}

void send_result(ApiRequest& request) {
  for (const std::string name : {kTable, kBed, kGff, kTracks[0], kTracks[1], "report.html"}) {
    if (name != request.last_part) continue;
    // The report is shown, but as a page of no origin that can run nothing.
    return request.exchange.reply_with(
        io::InputFile(results_of(request) / name),
        name.ends_with(".html")
            ? web::Headers{{"Content-Type", "text/html; charset=utf-8"},
                           {"Content-Security-Policy",
                            "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:"}}
            : attachment(fmt::format("analysis-{}-{}", request.job["id"].get<std::int64_t>(), name)));
  }
  web::refuse(404, "an analysis has no such file");
}

void list_regions(ApiRequest& request) {
  request.reply(query_region_table(results_of(request) / kRegionTable, request.query()));
}

void send_signal(ApiRequest& request) {
  const web::Parameters given = request.query();
  io::Json inputs;
  for (const std::int64_t id : given.ids("samples", kViewSamples))
    inputs.push_back(
        {{"id", id}, {"attempts", request.jobs.find_done(request.user.id, "sample", id)["attempts"]}});
  const std::string contig = given.needed_text("contig");
  const std::int64_t start = given.whole("start", 0, kMaxPosition).value_or(0);
  const std::optional<std::int64_t> end = given.whole("end", start + 1, kMaxPosition + 1);
  if (!end) fail<UsageError>("end must be given");
  const int level =
      given.integer("level", 0, kTopLevel)
          .value_or(std::bit_width(static_cast<std::uint64_t>((*end - start - 1) / kUsualWindows)));
  given.finish();
  const std::int64_t width = std::int64_t{1} << level;
  const std::int64_t first = start / width * width;
  const std::int64_t last = round_up(*end, width);
  if (const std::int64_t most = std::min(kViewWindows, kViewValues / std::ssize(inputs));
      (last - first) / width > most)
    web::refuse(
        413, "that is {} windows for each sample, and the limit is {}; raise the level or narrow the range",
        (last - first) / width, most);

  const Stopwatch watch;
  const auto [head, body] = request.dispatcher.view(request.user.id, {{"kind", "view"},
                                                                      {"inputs", inputs},
                                                                      {"contig", contig},
                                                                      {"start", first},
                                                                      {"end", last},
                                                                      {"level", level}});
  if (!head.contains("result")) throw web::Refusal(409, head.value("error", "it was cancelled"));
  const double work = head.value("seconds", 0.0);
  request.exchange.reply(200, body,
                         {{"Server-Timing", fmt::format("daemon;dur={:.3f}, scheduler;dur={:.3f}", 1e3 * work,
                                                        1e3 * (watch.seconds() - work))}});
}

}  // namespace oncoscale::dmr::service
