#include "tiling/slide_job.hpp"

#include <nlohmann/json.hpp>

#include "job/scratch.hpp"
#include "tiling/device_readers.hpp"
#include "tiling/job_context.hpp"

namespace oncoscale::tiling {
namespace {

/// For the methods paragraph. A manifest may give some slides masks of their own.
std::string describe_masks(const std::vector<io::Input>& inputs) {
  const auto own = std::ranges::count_if(inputs, [](const io::Input& input) { return !input.mask.empty(); });
  if (own == 0) return "Glass and pen ink were left out by a tissue mask. ";
  if (own == std::ssize(inputs)) return "Only the parts of each slide within a supplied mask were analysed. ";
  return fmt::format(
      "In {} of the {} slides, only the parts within a supplied mask were analysed. In the rest, glass and "
      "pen ink were left out by a tissue mask. ",
      own, inputs.size());
}

Description describe_slide_job(const job::Environment& environment, const Application& application) {
  Description description = application.describe();
  application.add_settings(description.settings);
  description.settings.add({{"mask", environment.options.mask}});
  if (environment.options.mask && !description.methods.empty())
    description.methods.insert(0, describe_masks(environment.inputs));
  description.readers = environment.options.readers.value_or(environment.threads());
  description.lists_slides = true;
  return description;
}

/// With fewer threads than cores, readers would spill on to cores that the user meant to leave free.
int cpu_slots(const job::Environment& environment, const Description& description) {
  const bool on_cpu = description.workers == 0;
  const bool capped =
      on_cpu && environment.threads() < environment.placement.cores && !environment.options.readers;
  return capped ? environment.threads() : 0;
}

Serialized kept_of(const JobContext& job, int64_t input) {
  std::optional<Receipt> receipt = Receipt::of(job.state_of(input).outputs());
  if (!receipt)
    fail("the results of {} have gone; is another job using this output folder?", job.inputs[input].name);
  return std::move(receipt->kept);
}

}  // namespace

job::End run_slide_job(const job::Environment& environment, const io::Remote& remote,
                       Application& application) {
  std::optional<io::Sources> sources;
  environment.comm.together([&] {
    if (io::is_url(environment.options.output.string()))
      fail<UsageError>("this command writes to a folder, and not to a URL");
    sources.emplace(environment.inputs, remote, job::scratch_folder(environment.options));
  });
  const Description description = describe_slide_job(environment, application);
  std::optional<DeviceReaders> device_readers;
  environment.comm.together([&] {
    if (description.decoding_gpu) device_readers.emplace(*description.decoding_gpu);
  });
  JobContext job{{environment, description},
                 description.tiles,
                 description.has_rounds,
                 application,
                 *sources,
                 cpu_slots(environment, description),
                 device_readers ? &*device_readers : nullptr};

  bool concluded = false;
  const auto work = [&] {
    if (!run_waves(job)) return false;
    job.log_earlier();
    application.conclude(
        {job.comm, job.inputs, job.outcomes, [&](int64_t input) { return kept_of(job, input); }});
    return concluded = true;
  };
  const auto summarise = [&](io::OutputSet& outputs, io::Report& report) {
    const bool any = concluded && std::ranges::any_of(job.outcomes, job::has_results, &job::Outcome::state);
    if (any) application.summarise(outputs, report);
    return any;
  };
  const auto decoded = [&] {
    return job.cache.decoded() + (device_readers ? device_readers->tiles_decoded.load() : 0);
  };
  return job.execute({.work = work, .source_tiles_decoded = decoded, .summarise = summarise});
}

}  // namespace oncoscale::tiling
