#pragma once

// How replicates vary, learnt from the study's own. Two replicates say little about one window, so its
// scatter is moderated towards that of all windows like it, as limma does for genes.
#include <array>

#include "dmr/contrast.hpp"

namespace oncoscale::dmr {

struct Noise {
  /// Of one scale. Scatter is expected to be `base + slope * exposure`, and that is worth `degrees`
  /// replicates.
  struct Prior {
    double base = 1, slope = 0, degrees = 1000;

    /// The variance of a window's score as a multiple of its weight, and the degrees of freedom of that.
    [[nodiscard]] Contrast::Scatter moderate(const Contrast::Sums& sums, Contrast::Scatter own) const {
      const double all = degrees + own.degrees;
      return {(degrees * (base + slope * sums.exposure()) + own.degrees * own.ratio) / all, all};
    }
  };

  bool has_replicates = false;  ///< if not, the rest is only assumed
  double dispersion = 0.05;
  std::array<Prior, kScales.size()> priors;
};

Noise learn_noise(const std::vector<Sites>& parts, int64_t widest_gap);

}  // namespace oncoscale::dmr
