// The routes that make jobs.
#include "core/timer.hpp"
#include "dmr/options.hpp"
#include "dmr/service/api/routes.hpp"
#include "dmr/service/work/estimate.hpp"
#include "web/refusal.hpp"

namespace oncoscale::dmr::service {
namespace {

/// How often an upload looks whether it is still wanted.
constexpr double kCheckSeconds = 0.05;

io::Json read_group(const web::Parameters& given) {
  const std::optional<std::string> group = given.label("group");
  return group ? io::Json(*group) : io::Json();
}

void add_sample_settings(const web::Parameters& given, io::Json& settings) {
  std::vector<std::string> formats = format_names();
  formats.insert(formats.begin(), "auto");
  if (const std::size_t format = given.choice("format", formats); format > 0)
    settings["format"] = formats[format];
  settings["signal"] = given.choice("signal", {"mc", "hmc"}) == 0 ? "mc" : "hmc";
  if (const std::optional<std::string> column = given.label("column")) settings["column"] = *column;
}

void receive(ApiRequest& request, std::int64_t id) {
  const DataFolder& folder = request.jobs.folder();
  io::make_folders(folder.job(id));
  io::OutputFile file(folder.upload(id));
  Stopwatch unchecked;
  request.exchange.read_body([&](std::string_view piece) {
    file.write(piece);
    if (unchecked.seconds() < kCheckSeconds) return;
    request.jobs.require_uploading(id);
    unchecked.restart();
  });
  file.close();
  request.jobs.accept_upload(id);
}

void accept(ApiRequest& request, const QueueEntry& entry) {
  const io::Json job = request.jobs.find_any(request.user.id, entry.id);
  request.dispatcher.submit(entry);
  request.reply(job, 202);
}

}  // namespace

void upload(ApiRequest& request) {
  const web::Parameters given = request.query();
  const std::optional<std::string> file = given.label("file");
  if (!file) fail<UsageError>("give the file's name, as ?file=NAME");
  const bool is_sample = request.kind == "sample";
  Jobs::Submission submission{request.user.id,
                              request.kind,
                              given.label("name").value_or(is_sample ? sample_name(*file) : *file),
                              read_group(given),
                              {{"file", *file}},
                              request.exchange.length,
                              is_sample ? kBaseMemory : kAnnotationMemory};
  if (is_sample) add_sample_settings(given, submission.settings);
  given.finish();
  if (request.exchange.length == 0) fail<UsageError>("the file is empty");
  if (request.exchange.header("Content-Type").starts_with("multipart/"))
    web::refuse(415, "send the file itself as the body, not a form");
  request.dispatcher.check_fit(submission.memory);
  const QueueEntry entry = request.jobs.add(submission);
  try {
    receive(request, entry.id);
  } catch (const std::exception&) {
    if (request.jobs.find_any(request.user.id, entry.id)["state"] != "cancelled")
      request.jobs.remove(entry.id);
    request.watchers.notify(request.user.id, entry.id);
    throw;
  }
  accept(request, entry);
}

void submit_analysis(ApiRequest& request) {
  const web::Parameters given = request.body();
  DmrOptions options = read_options(given, "");
  Jobs::Submission submission{request.user.id, "analysis", given.label("name").value_or("Analysis")};
  std::vector<io::Json> results;
  std::set<std::string> names;
  std::set<std::string> signals;
  auto traits = given.columns("columns");
  std::vector<Sample> samples;
  if (given.has("signal")) signals.insert(describe(options)["signal"]);
  for (const char* group : {"cases", "controls"}) {
    for (const std::int64_t id : given.ids(group, kMaxSamples - results.size())) {
      const io::Json sample = request.jobs.find_done(request.user.id, "sample", id);
      std::string name = sample["name"];
      if (std::ranges::count(submission.inputs, id) > 0)
        fail<UsageError>("the sample '{}' is given twice", name);
      while (!names.insert(name).second) name += fmt::format("_{}", id);
      submission.settings[group].push_back({{"id", id}, {"name", name}});
      if (traits.contains(id)) submission.settings[group].back()["columns"] = traits[id];
      samples.push_back({.name = name, .is_case = std::string_view(group) == "cases", .traits = traits[id]});
      submission.inputs.push_back(id);
      results.push_back(sample["result"]);
      signals.insert(sample["settings"]["signal"]);
    }
  }
  if (signals.size() > 1)
    fail<UsageError>("mC and hmC cannot be compared; a sample's signal is chosen when it is uploaded");
  options.signal = signals.contains("mc") ? Signal::mc : Signal::hmc;
  submission.settings["options"] = describe(options);
  if (!options.design.empty()) {
    make_design(samples, options.design, "");  // which refuses one that cannot be estimated
    submission.settings["options"].update(
        {{"pair_by", options.design.pair_by}, {"covariates", options.design.covariates}});
  }
  std::int64_t genes = 0;
  if (const std::optional<std::int64_t> id = given.whole("annotation", 1)) {
    const io::Json annotation = request.jobs.find_done(request.user.id, "annotation", *id);
    submission.settings["annotation"] = {{"id", *id}, {"name", annotation["name"]}};
    submission.inputs.push_back(*id);
    genes = annotation["result"]["genes"];
  }
  given.finish();
  const JobEstimate estimate = estimate_analysis(results, genes, request.options.threads);
  submission.settings.update(
      {{"threads", request.options.threads}, {"most_candidates", estimate.candidates}});
  submission.memory = estimate.memory;
  submission.bytes = estimate.disk;
  request.dispatcher.check_fit(submission.memory);
  accept(request, request.jobs.add(submission));
}

void relabel_job(ApiRequest& request) {
  const web::Parameters given = request.body();
  const std::string name = given.label("name").value_or(request.job["name"]);
  const io::Json group = given.mentions("group") ? read_group(given) : request.job["group"];
  given.finish();
  request.jobs.relabel(request.job["id"], name, group);
  request.watchers.notify(request.user.id, request.job["id"], false);
  request.reply(request.with_progress(request.jobs.find_any(request.user.id, request.job["id"])));
}

}  // namespace oncoscale::dmr::service
