#pragma once

#include "tiling/ingest/options.hpp"
#include "tiling/slide_job.hpp"

namespace oncoscale::tiling {

/// Collective. `oncoscale tile`: fetches the inputs, adds them to the store at `options.output`, which is a
/// folder or an s3:// URL, and writes run.json and report.html there. An error that is not one input's own is
/// thrown on all ranks as an AgreedError.
JobEnd run_ingest(const mpi::Comm& comm, const mpi::Placement& placement, JobOptions options,
                  const IngestOptions& ingest, const std::vector<io::Input>& inputs,
                  const io::Remote& remote);

}  // namespace oncoscale::tiling
