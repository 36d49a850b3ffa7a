// run.json: the job's record for programs. docs/formats.md lists its fields.

#include <nlohmann/json.hpp>

#include "core/version.hpp"
#include "tiling/job_record.hpp"

namespace oncoscale::tiling {
namespace {

using io::Json;

constexpr int kFormatVersion = 1;

template <class Stages>
Json describe_stages(const Stages& stages) {
  Json json = Json::object();
  for (const auto& [stage, time] : stages)
    json[stage] = {{"elapsed_seconds", time.elapsed_s}, {"cpu_seconds", time.cpu_s}};
  return json;
}

std::string count_key(const JobRecord& job) {
  std::string key = job.description.things;
  std::ranges::replace(key, ' ', '_');
  return key;
}

Json describe_input(const JobRecord& job, const io::Input& input, const Outcome& outcome) {
  Json json{{"name", input.name}, {"path", input.path}, {"state", to_text(outcome.state)}};
  if (const std::string trouble = outcome.trouble(); !trouble.empty()) json["error"] = trouble;
  if (!input.patient.empty()) json["patient"] = input.patient;
  if (!has_results(outcome.state)) return json;

  const Outcome::Figures& figures = outcome.figures;
  if (!job.description.of_images) {
    json.update({{count_key(job), figures.found},
                 {"left_out", figures.damaged_tiles},
                 {"warnings", outcome.warnings}});
    return json;
  }
  Json damage = Json::array();
  for (const auto& [rect, cause] : outcome.damage) {
    damage.push_back(
        {{"x", rect.x}, {"y", rect.y}, {"width", rect.width}, {"height", rect.height}, {"error", cause}});
  }
  json.update({{count_key(job), figures.found},
               {"warnings", outcome.warnings},
               {"from_earlier_run", outcome.from_earlier_run},
               {"format", outcome.format},
               {"width", figures.size.width},
               {"height", figures.size.height},
               {"mpp", figures.mpp.x},
               {"mpp_y", figures.mpp.y},
               {"mpp_source", outcome.mpp_source},
               {"level", figures.scale.level},
               {"working_mpp", figures.mpp.x * figures.scale.downsample_x},
               {"tissue_mm2", figures.tissue_mm2},
               {"ink_mm2", figures.ink_mm2},
               {"tiles", figures.tiles},
               {"damaged_tiles", figures.damaged_tiles},
               {"lost_mm2", figures.lost_mm2},
               {"damage", damage}});
  return json;
}

Json describe_job(const JobRecord& job, const JobSummary& summary) {
  constexpr std::array kEnds{"done", "partial", "failed", "stopped"};
  Json settings = Json::parse(job.settings);
  settings["mpp"] = job.options.mpp ? Json(*job.options.mpp) : Json();
  settings["outputs"] = job.description.suffixes;

  Json ranks = Json::array();
  int64_t peak_memory = 0;
  for (const RankRecord& rank : summary.ranks) {
    ranks.push_back({{"rank", ranks.size()},
                     {"host", rank.host},
                     {"device", rank.device},
                     {"cores", rank.cores},
                     {"threads", rank.plan.threads},
                     {"readers", rank.plan.readers},
                     {"tiles", rank.tiles},
                     {"source_tiles_decoded", rank.source_tiles_decoded},
                     {"peak_memory_bytes", rank.peak_memory_bytes},
                     {"stages", describe_stages(rank.stages)}});
    peak_memory = std::max(peak_memory, rank.peak_memory_bytes);
  }
  return {{"format_version", kFormatVersion},
          {"version", version()},
          {"command", job.description.command},
          {"state", kEnds.at(static_cast<std::size_t>(summary.end))},
          {"error", summary.error.empty() ? Json() : Json(summary.error)},
          {count_key(job), summary.found},
          {"elapsed_seconds", summary.elapsed_s},
          {"peak_memory_bytes", peak_memory},
          {"notices", job.description.notices},
          {"settings", settings},
          {"stages", describe_stages(summary.stages())},
          {"ranks", ranks}};
}

}  // namespace

// The inputs are written one at a time, and one to a line, because there may be a million.
void write_run_record(const io::fs::path& path, const JobRecord& job, const JobSummary& summary) {
  io::TextFile file(path);
  Json head = describe_job(job, summary);
  if (job.amend_record) job.amend_record(head);
  std::string text = io::json_text(head, 2);
  file << text.replace(text.size() - 2, 2, ",\n  \"inputs\": [");
  for (std::size_t i = 0; i < job.inputs.size(); ++i)
    file << (i == 0 ? "\n    " : ",\n    ")
         << io::json_text(describe_input(job, job.inputs[i], job.outcomes[i]));
  file << "\n  ]\n}\n";
  file.close();
}

}  // namespace oncoscale::tiling
