// The analysis of oncoscale dmr, on samples that are already parsed.
#include "core/text.hpp"
#include "core/threads.hpp"
#include "dmr/analysis.hpp"
#include "dmr/outputs.hpp"
#include "dmr/report.hpp"
#include "dmr/service/store/region_table.hpp"
#include "dmr/service/work/work.hpp"
#include "job/methods.hpp"
#include "web/parameters.hpp"

namespace oncoscale::dmr::service {
namespace {

Analysis prepare(const OrderContext& context, const DmrOptions& options) {
  std::map<int64_t, io::Json> inputs;
  for (const io::Json& input : context.order.at("inputs")) inputs.emplace(input.at("id"), input);
  std::vector<Sample> samples;
  std::vector<Spill> spills;
  for (const bool is_case : {true, false}) {
    for (const io::Json& sample : context.order.at("settings").at(is_case ? "cases" : "controls")) {
      samples.push_back(
          {sample.at("name"), fmt::format("sample {}", sample.at("id").get<int64_t>()), is_case});
      samples.back().traits = sample.value("columns", samples.back().traits);
      spills.push_back(context.resources.spill_of(inputs.at(sample.at("id"))));
    }
  }
  Design design = make_design(samples, options.design, "");
  return {std::move(samples), std::move(spills), options, std::move(design)};
}

}  // namespace

io::Json analyse(const OrderContext& context) {
  const io::Json& settings = context.order.at("settings");
  const DaemonResources& resources = context.resources;
  const DmrOptions options = read_options(web::Parameters(settings.at("options")), "");
  const Analysis analysis = prepare(context, options);
  std::optional<Genes> genes;
  if (settings.contains("annotation")) genes.emplace(resources.data.upload(settings["annotation"].at("id")));
  context.progress.report("learning the noise", 0);
  const std::vector<Sites> parts = analysis.draw_parts();
  const Noise noise = analysis.learn(parts);

  // A few tasks at a time, so that their tracks are written before more are made.
  const int threads = settings.at("threads");
  const int64_t batch = int64_t{2} * threads;
  std::vector<Bytes> ready(batch);
  const auto result_of = [&](int64_t first) {
    if (first % batch == 0) {
      context.progress.report("searching",
                              static_cast<double>(first) / static_cast<double>(analysis.tasks()));
      parallel_for(std::min(batch, analysis.tasks() - first), threads,
                   [&](int64_t i) { ready[i] = analysis.search(first + i, noise, resources.gpu); });
    }
    return Serialized{std::move(ready[first % batch])};
  };
  const Findings findings = analysis.gather(result_of, noise, genes ? &*genes : nullptr,
                                            {context.results / kTracks[0], context.results / kTracks[1]},
                                            settings.at("most_candidates"));

  context.progress.report("writing", 1);
  write_bed(context.results / kBed, findings);
  write_table(context.results / kTable, findings);
  write_gff(context.results / kGff, findings);
  write_region_table(context.results / kRegionTable, findings);
  io::Report report(context.results / "report.html", "Differentially methylated regions",
                    context.order.at("name").get<std::string>());
  add_findings(report, findings, parts);
  job::add_methods(report, {.command = "serve",
                            .settings = job::Settings(settings.at("options")),
                            .methods = describe_methods(findings.study.samples(), options, findings.design)});
  report.close();

  std::vector<std::string> warnings = findings.warnings;
  for (std::size_t i = 0; i < findings.sample_warnings.size(); ++i) {
    for (const std::string& warning : findings.sample_warnings[i])
      warnings.push_back(fmt::format("{}: {}", findings.study.samples()[i].name, warning));
  }
  const auto higher = std::ranges::count_if(
      findings.called, [&](std::size_t i) { return findings.candidates.list[i].difference() > 0; });
  return {{"result",
           {{"regions", findings.called.size()},
            {"hyper", higher},
            {"hypo", std::ssize(findings.called) - higher},
            {"shared_sites", findings.shared_sites},
            {"warnings", warnings}}}};
}

}  // namespace oncoscale::dmr::service
