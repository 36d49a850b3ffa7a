#pragma once

#include "mpi/placement.hpp"
#include "tiling/application.hpp"

namespace oncoscale::tiling {

struct JobOptions {
  io::fs::path output;
  std::optional<double> mpp;  ///< for inputs that state none, or an implausible one
  bool mask = true;
  bool retry_failed = false;
  bool overwrite = false;
  std::optional<int> threads, readers;
  int64_t pictured_slides = 100;
  std::optional<io::fs::path> scratch;
  std::optional<int64_t> scratch_bytes;
};

enum class JobEnd {
  done,
  partial,  ///< some inputs or tiles failed
  failed,   ///< every input did
  stopped   ///< on request; the same command resumes
};

/// Collective. Runs an application over every tile of tissue in the inputs, and writes run.json and
/// report.html. An error that is not one input's own is thrown on all ranks as an AgreedError.
JobEnd run_slide_job(const mpi::Comm& comm, const mpi::Placement& placement, const JobOptions& options,
                     const std::vector<io::Input>& inputs, const io::Remote& remote,
                     Application& application);

}  // namespace oncoscale::tiling
