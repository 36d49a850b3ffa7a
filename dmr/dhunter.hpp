#pragma once

// The rule of HPG-DHunter, which has no statistics. The defaults are those of its batch program.
#include <optional>

#include "dmr/device/haar.hpp"
#include "dmr/sites.hpp"

namespace oncoscale::dmr {

struct DhunterOptions {
  static constexpr int kCoverage = 100;

  int level = 6;
  double threshold = 0.3;
  double density = 7;   ///< covered sites, in percent of a window's bases, for a sample to count there
  double samples = 50;  ///< the percentage of each group that must count
};

/// The piece's own windows. They lie on a grid from `origin`, the contig's lowest position in any sample.
SparseSignals to_signals(const Sites& sites, int64_t origin, int level);

/// Adds the runs of windows whose coefficients differ, and returns how many windows could be tested.
int64_t hunt(const Sites& sites, int64_t origin, const DhunterOptions& options, std::optional<int> gpu,
             Regions& regions);

/// Joins the regions that met at the ends of pieces, and gives all their means.
Regions join_touching(const Regions& regions, int64_t cases);

}  // namespace oncoscale::dmr
