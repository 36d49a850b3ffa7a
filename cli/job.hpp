#pragma once

// What every command that runs across ranks has in common.

#include "cli/options.hpp"
#include "core/ranges.hpp"
#include "job/compute.hpp"
#include "nn/checks/checks.hpp"
#include "tiling/slide_job.hpp"

namespace oncoscale::cli {

struct Job {
  const mpi::Comm& comm;
  mpi::Placement placement;
  job::Options options;
  nn::ComputeRequest compute;
  std::unique_ptr<io::Remote> remote;
  mutable std::vector<std::string>
      warnings;  ///< from choosing a device, which must come before environment()

  /// Collective. Rank 0 finds the inputs, and `amend` may add to them before the others are told.
  [[nodiscard]] std::vector<io::Input> find_inputs(
      const std::vector<std::string>& arguments,
      const std::function<void(std::vector<io::Input>&)>& amend = {},
      std::optional<io::InputSearch> search = {}) const;
  [[nodiscard]] job::Environment environment(const std::vector<io::Input>& inputs) const {
    return {comm, placement, options, inputs, warnings};
  }
  [[nodiscard]] job::DeviceChooser device_chooser() const { return {comm, placement, compute, warnings}; }
  /// Collective. In fp32.
  [[nodiscard]] nn::Compute choose_compute(const job::GpuUse& use = {nn::check_image_inference}) const {
    return device_chooser().choose(use);
  }
};

/// What a job does, which decides its options.
enum JobKind {
  kSlides = 1,  ///< takes each slide once, wherever it is
  kNetwork = 2,
  kPrecision = 4,    ///< can run its network in less than fp32
  kMasks = 8,        ///< looks for tissue
  kText = 16,        ///< takes no images
  kReadsAhead = 32,  ///< through run_slide_job(), without a network
  kGpu = 64          ///< can use one, without a network
};

/// The options of a command that is a job.
struct JobCommand : Options {
  using Options::Options;
  int kind = 0;  ///< which add_job_options() sets
};

void add_job_options(JobCommand& options, int kind);
void add_stain_option(Options& options);
bool normalises_stain(const Options& options);
/// --tumour-classes and --cutout-classes, which read_classes() gives in lower case.
void add_class_options(Options& options, const std::vector<std::string>& tumour,
                       const std::vector<std::string>& cutout);
std::vector<std::string> read_classes(const Options& options, const char* name);
nn::ComputeRequest read_compute(const Options& options);

/// Starts MPI, parses the arguments and runs `body` on every rank. An error is printed once, and every rank
/// returns the same code.
ExitCode run_ranks(Options& options, const Arguments& arguments,
                   const std::function<ExitCode(const mpi::Comm&)>& body);
/// The same, for a job.
ExitCode run_job(JobCommand& options, const Arguments& arguments,
                 const std::function<job::End(const Job&)>& body);

}  // namespace oncoscale::cli
