#include "cli/job.hpp"

#include "core/limits.hpp"
#include "core/log.hpp"
#include "core/text.hpp"
#include "io/hdf5/writer.hpp"
#include "io/tables/table.hpp"
#include "mpi/session.hpp"
#include "mpi/stop.hpp"
#include "mpi/watchdog.hpp"

namespace oncoscale::cli {
namespace {

io::RemoteOptions read_remote_options(const Options& options) {
  io::RemoteOptions remote{options.integer("retries").value(), options.duration("timeout").value(),
                           options.text("s3-endpoint").value_or(""), options.text("gdc-endpoint").value()};
  if (const auto file = options.text("gdc-token")) {
    // Its value is not repeated, in case it is the token itself.
    if (std::error_code ignored; !io::fs::is_regular_file(*file, ignored))
      fail<UsageError>("--gdc-token must name the file that holds the token");
    remote.gdc_token = trim(io::read_text(*file));
  }
  return remote;
}

void read_job_options(const JobCommand& options, Job& job) {
  const bool slides = (options.kind & kSlides) != 0;
  job.options = {.output = options.text("output").value_or(""),
                 .mpp = options.number("mpp"),
                 .mask = !options.flag("no-mask"),
                 .retry_failed = options.flag("retry-failed"),
                 .overwrite = options.flag("overwrite"),
                 .threads = options.integer("threads"),
                 .readers = options.integer("readers"),
                 .pictured_slides = slides ? options.integer("report-slides").value() : 0,
                 .scratch = options.text("scratch"),
                 .scratch_bytes = options.bytes("scratch-size", 1)};
  job.remote = std::make_unique<io::Remote>(slides ? read_remote_options(options) : io::RemoteOptions());
  job.options.check();

  job.compute = read_compute(options);

  if (const auto seconds = options.duration("max-time")) mpi::stop_after(*seconds);
  set_quiet(options.flag("quiet"));
}

}  // namespace

std::vector<io::Input> Job::find_inputs(const std::vector<std::string>& arguments,
                                        const std::function<void(std::vector<io::Input>&)>& amend,
                                        std::optional<io::InputSearch> search) const {
  if (!search) search = {.masks = options.mask};
  search->output = options.output;
  search->remote = remote.get();
  return io::unpack_inputs(comm.from_root([&] {
    std::vector<io::Input> inputs = io::find_inputs(arguments, *search);
    if (amend) amend(inputs);
    return io::pack_inputs(inputs);
  }));
}

void add_class_options(Options& options, const std::vector<std::string>& tumour,
                       const std::vector<std::string>& cutout) {
  options.add("tumour-classes", "LIST", "classes of outline that are tumour", join(tumour, ","));
  options.add("cutout-classes", "LIST", "classes that are cut out of those", join(cutout, ","));
}

std::vector<std::string> read_classes(const Options& options, const char* name) {
  std::vector<std::string> names = options.list(name);
  std::ranges::transform(names, names.begin(), to_lower);
  return names;
}

nn::ComputeRequest read_compute(const Options& options) {
  auto request = nn::ComputeRequest::from_names(options.text("device").value(),
                                                options.text("precision").value_or("auto"));
  if (const auto seconds = options.duration("hang-timeout"))
    request.check_timeout_s = std::min(request.check_timeout_s, *seconds);
  return request;
}

void add_job_options(JobCommand& options, int kind) {
  options.kind = kind;
  const bool slides = (kind & kSlides) != 0;
  const bool network = (kind & kNetwork) != 0;
  const bool reads_ahead = network || (kind & kReadsAhead) != 0;
  options.add("output,o", "DIR", "where the results go; the same command resumes there");
  if ((kind & kText) == 0)
    options.add("mpp", "X", "microns per pixel, for slides that do not state a plausible value");
  if ((kind & kMasks) != 0)
    options.add_flag("no-mask", "analyse the whole slide, glass and pen ink included");
  options.section("Running");
  options.add("device", "D",
              network || (kind & kGpu) != 0 ? "auto, cpu or cuda"
                                            : "this command uses the processor, whatever is given",
              "auto");
  if ((kind & kPrecision) != 0)
    options.add("precision", "P",
                "fp32, bf16, int8, fp16 (GPUs), or auto for the fastest that the model and "
                "every rank allow",
                "auto");
  options.add("threads", "N",
              "how many threads compute in each process (default: one for each of its cores)");
  if (reads_ahead)
    options.add(
        "readers", "N",
        "how many threads read ahead in each process; 0 for none (default: chosen to suit --threads)");
  options.add("max-time", "T", "save the work and stop after this long, such as 90s, 30m, 2h or 01:30:00");
  options.add("hang-timeout", "T",
              "stop if one of the job's processes is stuck for this long; the same command resumes",
              fmt::format("{:g}m", mpi::Watchdog::kUsualTimeoutSeconds / 60));
  if (slides) options.add_flag("retry-failed", "retry inputs that crashed a run or had damaged tiles");
  options.add_flag("overwrite", reads_ahead || !slides
                                    ? "replace results in DIR that were made with other settings or inputs"
                                    : "replace slides in DIR that have changed");
  if (slides)
    options.add("report-slides", "N", "how many slides get pictures in the report, at most 1000",
                std::to_string(job::Options().pictured_slides));
  options.add("config", "FILE",
              "a file of more options, as lines of name = value; the command line overrides it");
  options.add_flag("quiet,q", "log only warnings and errors");
  if (!slides) return;

  const io::RemoteOptions usual;
  options.section("Inputs on servers");
  options.add("scratch", "DIR", "where downloads wait (default: in the output folder)");
  options.add(
      "scratch-size", "SIZE",
      "the most room that downloads may take, such as 20G (default: half of the free space, up to 100 GB)");
  options.add("retries", "N", "how often to try a download again after a temporary failure",
              std::to_string(usual.retries));
  options.add("timeout", "T", "how long to wait for a server to answer",
              fmt::format("{:.0f}s", usual.timeout_s));
  options.add("s3-endpoint", "URL", "a server other than AWS (default: AWS_ENDPOINT_URL, or the profile's)");
  options.add("gdc-token", "FILE", "the file with your token for controlled data of the GDC");
  options.add("gdc-endpoint", "URL", "the GDC's API", usual.gdc_endpoint);
}

void add_stain_option(Options& options) {
  options.add("stain", "HOW", "macenko gives each slide's haematoxylin and eosin standard colours",
              tiling::kStainNames[0]);
}

bool normalises_stain(const Options& options) {
  return options.choice("stain", tiling::kStainNames) == 1;
}

ExitCode run_ranks(Options& options, const Arguments& arguments,
                   const std::function<ExitCode(const mpi::Comm&)>& body) {
  if (options.show_help(arguments)) return kDone;
  mpi::catch_stop_signals();
  io::start_hdf5();
  const mpi::Session session;
  const mpi::Comm comm = mpi::Comm::world();
  std::optional<mpi::Watchdog>
      watchdog;  // outlives the handlers, since a rank that aborts must not wait for it
  try {
    double timeout_s = 0;
    comm.together([&] {
      options.parse(arguments);
      timeout_s = options.duration("hang-timeout").value_or(mpi::Watchdog::kUsualTimeoutSeconds);
      if (timeout_s < 1 || timeout_s > 1e7) options.refuse("hang-timeout", "a time from 1s to 100d");
    });
    watchdog.emplace(comm, timeout_s, kStoppedEarly);
    return body(comm);
  } catch (const mpi::AgreedError& error) {
    if (comm.is_root()) log_line(LogLevel::error, error.what());
    return error.is_usage() ? kWrongUsage : kFailed;
  } catch (const std::exception& error) {
    if (comm.size() == 1) throw;
    log_line(LogLevel::error, fmt::format("rank {}: {}", comm.rank(), explain(error)));
    mpi::Session::abort(kFailed);
  }
}

ExitCode run_job(JobCommand& options, const Arguments& arguments,
                 const std::function<job::End(const Job&)>& body) {
  return run_ranks(options, arguments, [&](const mpi::Comm& comm) {
    Job job{comm, mpi::find_placement(comm)};
    comm.together([&] { read_job_options(options, job); });
    constexpr std::array kCodes{kDone, kPartlyDone, kFailed, kStoppedEarly};
    return kCodes.at(static_cast<std::size_t>(body(job)));
  });
}

}  // namespace oncoscale::cli
