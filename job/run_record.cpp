// run.json: the job's record for programs. docs/formats.md lists its fields.

#include "job/run_record.hpp"

#include <nlohmann/json.hpp>

#include "core/version.hpp"
#include "io/utf8.hpp"
#include "job/summary.hpp"

namespace oncoscale::job {
namespace {

using io::Json;

constexpr int kFormatVersion = 1;
constexpr int64_t kMostRecordBytes = int64_t{1} << 30;

template <class Stages>
Json describe_stages(const Stages& stages) {
  Json json = Json::object();
  for (const auto& [stage, time] : stages)
    json[stage] = {{"elapsed_seconds", time.elapsed_s}, {"cpu_seconds", time.cpu_s}};
  return json;
}

std::string count_key(const Run& job) {
  std::string key = job.description.things;
  std::ranges::replace(key, ' ', '_');
  return key;
}

Json describe_input(const Run& job, const io::Input& input, const Outcome& outcome) {
  Json json{{"name", input.name}, {"path", input.path}, {"state", to_text(outcome.state)}};
  if (const std::string trouble = outcome.trouble(); !trouble.empty()) json["error"] = trouble;
  if (!input.patient.empty()) json["patient"] = input.patient;
  if (!has_results(outcome.state)) return json;

  const ImageFigures& image = outcome.image;
  if (!job.description.of_images) {
    json.update(
        {{count_key(job), outcome.found}, {"left_out", outcome.left_out}, {"warnings", outcome.warnings}});
    return json;
  }
  Json damage = Json::array();
  for (const auto& [rect, cause] : image.damage) {
    damage.push_back(
        {{"x", rect.x}, {"y", rect.y}, {"width", rect.width}, {"height", rect.height}, {"error", cause}});
  }
  json.update({{count_key(job), outcome.found},
               {"warnings", outcome.warnings},
               {"from_earlier_run", outcome.from_earlier_run},
               {"format", outcome.format},
               {"width", image.size.width},
               {"height", image.size.height},
               {"mpp", image.mpp.mpp.x},
               {"mpp_y", image.mpp.mpp.y},
               {"mpp_source", image.mpp.source},
               {"level", image.scale.level},
               {"working_mpp", image.mpp.mpp.x * image.scale.downsample_x},
               {"tissue_mm2", image.tissue_mm2},
               {"ink_mm2", image.ink_mm2},
               {"tiles", image.tiles},
               {"damaged_tiles", image.damaged_tiles},
               {"lost_mm2", image.lost_mm2},
               {"damage", damage}});
  return json;
}

Json describe_job(const Run& job, const Summary& summary) {
  constexpr std::array kEnds{"done", "partial", "failed", "stopped"};
  Json settings = Json::parse(job.description.settings.text());
  settings["mpp"] = job.options.mpp ? Json(*job.options.mpp) : Json();
  settings["outputs"] = job.description.suffixes;

  Json ranks = Json::array();
  int64_t peak_memory = 0;
  for (const RankRecord& rank : summary.ranks) {
    ranks.push_back({{"rank", ranks.size()},
                     {"host", rank.host},
                     {"device", rank.device},
                     {"cores", rank.cores},
                     {"threads", rank.threads},
                     {"readers", rank.readers},
                     {"tiles", rank.units},
                     {"source_tiles_decoded", rank.source_tiles_decoded},
                     {"peak_memory_bytes", rank.peak_memory_bytes},
                     {"stages", describe_stages(rank.stages)}});
    peak_memory = std::max(peak_memory, rank.peak_memory_bytes);
  }
  std::error_code unknown;
  return {{"format_version", kFormatVersion},
          {"version", version()},
          {"command", job.description.command},
          {"working_folder", io::fs::current_path(unknown).string()},
          {"state", kEnds.at(static_cast<std::size_t>(summary.end))},
          {"error", summary.error.empty() ? Json() : Json(summary.error)},
          {count_key(job), summary.found},
          {"elapsed_seconds", summary.elapsed_s},
          {"peak_memory_bytes", peak_memory},
          {"notices", job.description.notices},
          {"device_warnings", job.warnings},
          {"settings", settings},
          {"stages", describe_stages(summary.stages())},
          {"ranks", ranks}};
}

}  // namespace

// The inputs are written one at a time, and one to a line, because there may be a million.
void write_run_record(const io::fs::path& path, const Run& job, const Steps& steps, const Summary& summary) {
  io::TextFile file(path);
  Json head = describe_job(job, summary);
  if (steps.amend_record) steps.amend_record(head);
  std::string text = io::json_text(io::with_valid_utf8(head), 2);
  file << text.replace(text.size() - 2, 2, ",\n  \"inputs\": [");
  for (std::size_t i = 0; i < job.inputs.size(); ++i)
    file << (i == 0 ? "\n    " : ",\n    ")
         << io::json_text(io::with_valid_utf8(describe_input(job, job.inputs[i], job.outcomes[i])));
  file << "\n  ]\n}\n";
  file.close();
}

std::optional<Json> read_run_record(const io::fs::path& folder) {
  std::error_code ignored;
  if (!io::fs::exists(folder / "run.json", ignored)) return std::nullopt;
  return Json::parse(io::read_file(folder / "run.json", kMostRecordBytes));
}

}  // namespace oncoscale::job
