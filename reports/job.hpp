#pragma once

#include "reports/classifier.hpp"
#include "reports/reader.hpp"
#include "tiling/compute.hpp"
#include "tiling/slide_job.hpp"

namespace oncoscale::reports {

struct CodingOptions {
  Columns columns;          ///< `evaluate` is `classify` that needs labels
  double confidence = 0.9;  ///< below which a report is left for a person
};

/// Collective. Classifies every report of the inputs, into predictions.csv, and scores those that have
/// labels.
tiling::JobEnd code_reports(const mpi::Comm& comm, const mpi::Placement& placement,
                            const tiling::JobOptions& job_options, const tiling::Compute& compute,
                            const std::vector<io::Input>& inputs, const Classifier& classifier,
                            const CodingOptions& options);

}  // namespace oncoscale::reports
