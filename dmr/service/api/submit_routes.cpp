// The routes that make jobs.
#include "core/timer.hpp"
#include "dmr/options.hpp"
#include "dmr/service/api/call.hpp"
#include "dmr/service/refusal.hpp"
#include "dmr/service/work/estimate.hpp"

namespace oncoscale::dmr::service {
namespace {

/// How often an upload looks whether it is still wanted.
constexpr double kCheckSeconds = 0.05;

io::Json read_group(const Parameters& given) {
  const std::optional<std::string> group = given.label("group");
  return group ? io::Json(*group) : io::Json();
}

void add_sample_settings(const Parameters& given, io::Json& settings) {
  std::vector<std::string> formats = format_names();
  formats.insert(formats.begin(), "auto");
  if (const std::size_t format = given.choice("format", formats); format > 0)
    settings["format"] = formats[format];
  settings["signal"] = given.choice("signal", {"mc", "hmc"}) == 0 ? "mc" : "hmc";
  if (const std::optional<std::string> column = given.label("column")) settings["column"] = *column;
}

void receive(Call& call, std::int64_t id) {
  const DataFolder& folder = call.jobs.folder();
  io::make_folders(folder.job(id));
  io::OutputFile file(folder.upload(id));
  Stopwatch unchecked;
  call.exchange.read_body([&](std::string_view piece) {
    file.write(piece);
    if (unchecked.seconds() < kCheckSeconds) return;
    call.jobs.require_uploading(id);
    unchecked.restart();
  });
  file.close();
  call.jobs.accept_upload(id);
}

void accept(Call& call, const Ticket& ticket) {
  const io::Json job = call.jobs.news_of(call.user.id, ticket.id);
  call.scheduler.submit(ticket);
  call.reply(job, 202);
}

}  // namespace

void upload(Call& call) {
  const Parameters given = call.query();
  const std::optional<std::string> file = given.label("file");
  if (!file) fail<UsageError>("give the file's name, as ?file=NAME");
  const bool is_sample = call.kind == "sample";
  Jobs::Request request{call.user.id,
                        call.kind,
                        given.label("name").value_or(is_sample ? sample_name(*file) : *file),
                        read_group(given),
                        {{"file", *file}},
                        call.exchange.length,
                        is_sample ? kBaseMemory : kAnnotationMemory};
  if (is_sample) add_sample_settings(given, request.settings);
  given.finish();
  if (call.exchange.length == 0) fail<UsageError>("the file is empty");
  if (call.exchange.header("Content-Type").starts_with("multipart/"))
    refuse(415, "send the file itself as the body, not a form");
  call.scheduler.check_fit(request.memory);
  const Ticket ticket = call.jobs.add(request);
  try {
    receive(call, ticket.id);
  } catch (const std::exception&) {
    if (call.jobs.news_of(call.user.id, ticket.id)["state"] != "cancelled") call.jobs.remove(ticket.id);
    call.watchers.notify(call.user.id, ticket.id);
    throw;
  }
  accept(call, ticket);
}

void submit_analysis(Call& call) {
  const Parameters given = call.body();
  DmrOptions options = read_options(given, "");
  Jobs::Request request{call.user.id, "analysis", given.label("name").value_or("Analysis")};
  std::vector<io::Json> results;
  std::set<std::string> names;
  std::set<std::string> signals;
  if (given.has("signal")) signals.insert(describe(options)["signal"]);
  for (const char* group : {"cases", "controls"}) {
    for (const std::int64_t id : given.ids(group, kMaxSamples - results.size())) {
      const io::Json sample = call.jobs.find_done(call.user.id, "sample", id);
      std::string name = sample["name"];
      if (std::ranges::count(request.inputs, id) > 0)
        fail<UsageError>("the sample '{}' is given twice", name);
      while (!names.insert(name).second) name += fmt::format("_{}", id);
      request.settings[group].push_back({{"id", id}, {"name", name}});
      request.inputs.push_back(id);
      results.push_back(sample["result"]);
      signals.insert(sample["settings"]["signal"]);
    }
  }
  if (signals.size() > 1)
    fail<UsageError>("mC and hmC cannot be compared; a sample's signal is chosen when it is uploaded");
  options.signal = signals.contains("mc") ? Signal::mc : Signal::hmc;
  request.settings["options"] = describe(options);
  std::int64_t genes = 0;
  if (const std::optional<std::int64_t> id = given.whole("annotation", 1)) {
    const io::Json annotation = call.jobs.find_done(call.user.id, "annotation", *id);
    request.settings["annotation"] = {{"id", *id}, {"name", annotation["name"]}};
    request.inputs.push_back(*id);
    genes = annotation["result"]["genes"];
  }
  given.finish();
  const Needs needs = needs_of_analysis(results, genes, call.options.threads);
  request.settings.update({{"threads", call.options.threads}, {"most_candidates", needs.candidates}});
  request.memory = needs.memory;
  request.bytes = needs.disk;
  call.scheduler.check_fit(request.memory);
  accept(call, call.jobs.add(request));
}

void relabel_job(Call& call) {
  const Parameters given = call.body();
  const std::string name = given.label("name").value_or(call.job["name"]);
  const io::Json group = given.mentions("group") ? read_group(given) : call.job["group"];
  given.finish();
  call.jobs.relabel(call.job["id"], name, group);
  call.watchers.notify(call.user.id, call.job["id"], false);
  call.reply(call.with_progress(call.jobs.news_of(call.user.id, call.job["id"])));
}

}  // namespace oncoscale::dmr::service
