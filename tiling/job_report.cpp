// report.html: the job's record for people.

#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "core/version.hpp"
#include "tiling/job_record.hpp"

namespace oncoscale::tiling {
namespace {

using io::Report;
using Tone = Report::Tone;

std::string anchor(std::size_t input) {
  return fmt::format("slide-{}", input);
}
std::string megabytes(int64_t bytes) {
  return with_commas(bytes / 1'000'000) + " MB";
}
std::string area_text(double mm2) {
  return mm2 < 100 ? fmt::format("{:.3g}", mm2) : with_commas(std::llround(mm2));
}

Report::Cell state_cell(const Outcome& outcome) {
  if (outcome.state == State::done)
    return outcome.warnings.empty() ? Report::Cell{"done", Tone::good}
                                    : Report::Cell{"done, with a warning", Tone::warning};
  if (outcome.state == State::pending) return {"pending"};
  return {outcome.state == State::set_aside ? "set aside" : to_text(outcome.state),
          outcome.state == State::partial ? Tone::warning : Tone::bad};
}

void add_problems(Report& report, const JobRecord& job) {
  const auto troubled = [](const Outcome& outcome) {
    return !outcome.trouble().empty() || !outcome.warnings.empty();
  };
  if (std::ranges::none_of(job.outcomes, troubled)) return;
  report.heading("Failures and warnings");
  report.begin_table({{"Input"}, {"State"}, {"What happened"}});
  for (const bool failures : {true, false}) {
    for (std::size_t i = 0; i < job.inputs.size(); ++i) {
      const Outcome& outcome = job.outcomes[i];
      const std::string text = failures ? outcome.trouble() : join(outcome.warnings, ". Also, ");
      if (!text.empty())
        report.row({{job.inputs[i].path},
                    failures ? state_cell(outcome) : Report::Cell{"warning", Tone::warning},
                    {text}});
    }
  }
  report.end_table();
}

void add_slide_table(Report& report, const JobRecord& job) {
  report.heading("Slides");
  std::vector<Report::Column> columns{{"Name"},
                                      {"State"},
                                      {"Pixels", true},
                                      {"µm per pixel", true},
                                      {"Count of " + job.description.things, true}};
  if (job.description.gives_density)
    columns.insert(columns.end(), {{"Tissue, mm²", true}, {"Ink, mm²", true}, {"Per mm²", true}});
  report.begin_table(columns);
  for (std::size_t i = 0; i < job.inputs.size(); ++i) {
    const Outcome& outcome = job.outcomes[i];
    const Outcome::Figures& figures = outcome.figures;
    std::vector<Report::Cell> cells{{job.inputs[i].name}, state_cell(outcome)};
    if (figures.size.area() > 0) {
      if (job.is_pictured(static_cast<int64_t>(i))) cells[0].link = anchor(i);
      cells.insert(
          cells.end(),
          {{fmt::format("{} × {}", with_commas(figures.size.width), with_commas(figures.size.height))},
           {figures.mpp.x > 0 ? fmt::format("{:.3f}", figures.mpp.x) : "unknown"},
           {with_commas(figures.found)},
           {area_text(figures.tissue_mm2)},
           {area_text(figures.ink_mm2)},
           {figures.tissue_mm2 > 0
                ? with_commas(std::llround(static_cast<double>(figures.found) / figures.tissue_mm2))
                : ""}});
    }
    cells.resize(columns.size());
    report.row(cells);
  }
  report.end_table();
}

void add_slide(Report& report, const JobRecord& job, std::size_t i) {
  const Outcome& outcome = job.outcomes[i];
  const Outcome::Figures& figures = outcome.figures;
  report.subheading(job.inputs[i].name, anchor(i));
  const std::string found = counted(figures.found, job.description.thing, job.description.things) +
                            (job.description.gives_density && figures.mpp.x > 0
                                 ? fmt::format(" in {} mm² of tissue", area_text(figures.tissue_mm2))
                                 : "");
  const std::string scale =
      figures.mpp.x == 0
          ? "states no scale"
          : fmt::format("is at {:.4g} µm per pixel, from {}; level {} was read at {:.4g}", figures.mpp.x,
                        outcome.mpp_source, figures.scale.level, figures.mpp.x * figures.scale.downsample_x);
  report.paragraph(fmt::format("{}. {} ({}) {}.", found, job.inputs[i].path, outcome.format, scale));
  for (const std::string& warning : outcome.warnings)
    report.paragraph("Warning: " + warning + ".", Tone::warning);
  for (const auto& [rect, cause] : outcome.damage) {
    report.paragraph(fmt::format("Lost: the {} × {} pixels at x {}, y {}: {}.", rect.width, rect.height,
                                 rect.x, rect.y, cause),
                     Tone::bad);
  }
  if (const int64_t more = figures.damaged_tiles - std::ssize(outcome.damage); more > 0) {
    report.paragraph(fmt::format("Lost: {} besides.", counted(more, "source tile")), Tone::bad);
  }
  report.pictures(job.state_of(static_cast<int64_t>(i)).pictures());
}

void add_slides(Report& report, const JobRecord& job) {
  add_slide_table(report, job);
  const auto pictured = std::min<std::size_t>(job.inputs.size(), job.options.pictured_slides);
  if (pictured < job.inputs.size())
    report.paragraph(fmt::format("The first {} have pictures; --report-slides sets how many.", pictured));
  for (std::size_t i = 0; i < pictured; ++i) {
    if (job.outcomes[i].figures.size.area() > 0) add_slide(report, job, i);
  }
}

void add_times(Report& report, const JobRecord& job, const JobSummary& summary) {
  report.heading("Time by stage");
  report.paragraph(
      "Summed over the threads of all ranks, in this run. Elapsed time includes waiting for a disk, a server "
      "or a core.");
  const auto stages = summary.stages();
  double total = 1e-9;
  for (const auto& [stage, time] : stages) total += time.cpu_s;
  report.begin_table(
      {{"Stage"}, {"Elapsed", true}, {"Processor time", true}, {"Share of processor time", true}});
  for (const auto& [stage, time] : stages) {
    report.row({{stage},
                {fmt::format("{:.2f} s", time.elapsed_s)},
                {fmt::format("{:.2f} s", time.cpu_s)},
                {.text = fmt::format("{:.1f}%", 100 * time.cpu_s / total), .bar = time.cpu_s / total}});
  }
  report.end_table();

  report.begin_table({{"Rank"},
                      {"Host"},
                      {"Device"},
                      {"Threads", true},
                      {job.description.units, true},
                      {"Peak memory", true}});
  for (std::size_t i = 0; i < summary.ranks.size(); ++i) {
    const RankRecord& rank = summary.ranks[i];
    report.row({{std::to_string(i)},
                {rank.host},
                {rank.device},
                {std::to_string(rank.plan.threads)},
                {with_commas(rank.tiles)},
                {megabytes(rank.peak_memory_bytes)}});
  }
  report.end_table();
}

void add_settings(Report& report, const JobRecord& job) {
  if (job.settings == "{}") return;
  report.heading("Settings");
  report.begin_table({{"Setting"}, {"Value"}});
  const io::Json settings = io::Json::parse(job.settings);
  for (const auto& [key, value] : settings.items())
    if (!value.is_null())
      report.row({{key}, {value.is_string() ? value.get<std::string>() : io::json_text(value)}});
  report.end_table();
}

}  // namespace

void write_job_report(const io::fs::path& path, const JobRecord& job, const JobSummary& summary,
                      io::OutputSet& outputs) {
  Report report(path, job.description.title,
                fmt::format("oncoscale {} {}, on {}", version(), job.description.command,
                            counted(std::ssize(summary.ranks), "rank")));
  if (!summary.error.empty()) report.paragraph("The job failed: " + summary.error, Tone::bad);
  if (summary.end == JobEnd::stopped)
    report.paragraph("The job was stopped early. Run the same command to resume it.", Tone::warning);
  std::vector<Report::Figure> figures(
      {{with_commas(summary.found), job.description.things},
       {fmt::format("{} of {}", with_commas(summary.finished), with_commas(std::ssize(job.inputs))),
        "inputs finished"},
       {with_commas(summary.failed), "failed"},
       {duration_text(summary.elapsed_s), "this run"}});
  if (summary.tissue_mm2 > 0)
    figures.insert(figures.end() - 1, {area_text(summary.tissue_mm2) + " mm²", "of tissue"});
  report.figures(figures);
  for (const std::string& notice : job.description.notices) report.paragraph(notice);
  job.summarise(outputs, report);
  add_problems(report, job);
  if (job.description.lists_slides) add_slides(report, job);
  add_times(report, job, summary);
  add_settings(report, job);
  report.close();
}

}  // namespace oncoscale::tiling
