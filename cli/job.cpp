#include "cli/job.hpp"

#include "core/log.hpp"
#include "io/hdf5.hpp"
#include "mpi/session.hpp"
#include "mpi/stop.hpp"

namespace oncoscale::cli {
namespace {

constexpr int kMaxThreads = 1024;

void read_job_options(const Options& options, Job& job) {
  job.options = {.output = options.text("output").value_or(""),
                 .mpp = options.number("mpp", io::kLeastMpp, io::kGreatestMpp),
                 .mask = !options.flag("no-mask"),
                 .retry_failed = options.flag("retry-failed"),
                 .overwrite = options.flag("overwrite"),
                 .threads = options.integer("threads", 1, kMaxThreads),
                 .readers = options.integer("readers", 0, kMaxThreads),
                 .pictured_slides = options.integer("report-slides", 0, 1000).value()};
  if (job.options.output.empty()) fail<UsageError>("say where the results go, with -o DIR");

  const std::array<std::optional<tiling::Device>, 3> devices{std::nullopt, tiling::Device::cpu,
                                                             tiling::Device::cuda};
  const std::array<std::optional<nn::Precision>, 3> precisions{std::nullopt, nn::Precision::fp32,
                                                               nn::Precision::bf16};
  const std::size_t precision = options.choice("precision", {"auto", "fp32", "bf16", "int8"});
  if (precision >= precisions.size())
    fail<UsageError>("--precision int8 is not available yet; use auto, fp32 or bf16");
  job.compute = {devices.at(options.choice("device", {"auto", "cpu", "cuda"})), precisions.at(precision)};

  if (const auto seconds = options.duration("max-time")) mpi::stop_after(*seconds);
  set_quiet(options.flag("quiet"));
}

}  // namespace

std::vector<io::Input> Job::find_inputs(const std::vector<std::string>& arguments,
                                        const std::function<void(std::vector<io::Input>&)>& amend) const {
  return io::unpack_inputs(comm.from_root([&] {
    std::vector<io::Input> inputs = io::find_inputs(arguments, options.output);
    if (amend) amend(inputs);
    return io::pack_inputs(inputs);
  }));
}

void add_job_options(Options& options) {
  options.add("output,o", "DIR", "the folder for results; the same command resumes in it");
  options.add("mpp", "X", "microns per pixel of inputs that state none, or an implausible one");
  options.add_flag("no-mask", "analyse glass and ink too");
  options.section("Running");
  options.add("device", "D", "auto, cpu or cuda", "auto");
  options.add("precision", "P", "fp32, bf16, or auto for bf16 where every rank has it", "auto");
  options.add("threads", "N", "computing threads a rank (default: its share of its cores)");
  options.add("readers", "N", "threads a rank that read ahead; 0 turns prefetching off (default: as many)");
  options.add("max-time", "T", "stop, resumably, after this long: 90s, 30m, 2h or 01:30:00");
  options.add_flag("retry-failed", "retry inputs that crashed a run or had damaged tiles");
  options.add_flag("overwrite", "redo results in DIR that are of other settings or another slide");
  options.add("report-slides", "N", "how many slides get pictures in the report, at most 1000", "100");
  options.add("config", "FILE", "more options, as lines of name = value; the command line wins");
  options.add_flag("quiet,q", "log only warnings and errors");
}

ExitCode run_job(Options& options, const Arguments& arguments,
                 const std::function<tiling::JobEnd(const Job&)>& body) {
  if (options.show_help(arguments)) return kDone;
  mpi::catch_stop_signals();
  io::start_hdf5();
  const mpi::Session session;
  const mpi::Comm comm = mpi::Comm::world();
  try {
    Job job{comm, mpi::find_placement(comm)};
    comm.together([&] {
      options.parse(arguments);
      read_job_options(options, job);
    });
    constexpr std::array kCodes{kDone, kPartlyDone, kFailed, kStoppedEarly};
    return kCodes.at(static_cast<std::size_t>(body(job)));
  } catch (const mpi::AgreedError& error) {
    if (comm.is_root()) log_line(LogLevel::error, error.what());
    return error.is_usage() ? kWrongUsage : kFailed;
  } catch (const std::exception& error) {
    if (comm.size() == 1) throw;
    log_line(LogLevel::error, fmt::format("rank {}: {}", comm.rank(), error.what()));
    mpi::Session::abort(kFailed);
  }
}

}  // namespace oncoscale::cli
