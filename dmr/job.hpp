#pragma once

#include "dmr/options.hpp"
#include "tiling/compute.hpp"
#include "tiling/slide_job.hpp"

namespace oncoscale::dmr {

/// Collective. A sample that cannot be read fails the job, because leaving it out would change every result.
tiling::JobEnd find_regions(const mpi::Comm& comm, const mpi::Placement& placement,
                            const tiling::JobOptions& job_options, const tiling::ComputeRequest& compute,
                            const std::vector<Sample>& samples, const DmrOptions& options);

}  // namespace oncoscale::dmr
