#pragma once

#include "dmr/dhunter.hpp"
#include "dmr/scan.hpp"
#include "dmr/study.hpp"
#include "tiling/compute.hpp"
#include "tiling/slide_job.hpp"

namespace oncoscale::dmr {

struct DmrOptions {
  Signal signal = Signal::mc;
  SiteRules rules;
  ScanOptions scan;
  double fdr = 0.05;
  std::optional<DhunterOptions> dhunter;  ///< in place of the scan
  std::optional<std::string> genes;
};

/// Collective. A sample that cannot be read fails the job, because leaving it out would change every result.
tiling::JobEnd find_regions(const mpi::Comm& comm, const mpi::Placement& placement,
                            const tiling::JobOptions& job_options, const tiling::ComputeRequest& compute,
                            const std::vector<Sample>& samples, const DmrOptions& options);

}  // namespace oncoscale::dmr
