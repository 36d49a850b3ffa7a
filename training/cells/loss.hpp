#pragma once

#include <span>

#include "training/cells/truth.hpp"

namespace oncoscale::training {

/// What the second network should say of one patch.
struct CellTarget {
  std::optional<bool> is_nucleus;  ///< nothing if that is not to be learnt from it
  float prior = 0;                 ///< the detector's log-odds
  std::optional<TrueCell> cell;    ///< counted from the patch's centre
  std::size_t index = 0;           ///< of that cell

  /// For a candidate at (x, y), among all the annotated nuclei of its image.
  static CellTarget of(float x, float y, std::span<const TrueCell> cells, double mpp);
};

/// Returns `scale` times the loss, and writes its gradient. Whatever is unknown of a nucleus adds nothing.
double cell_loss(std::span<const float> outputs, const CellTarget& target, float scale,
                 std::span<float> d_outputs);

/// For a nucleus that is only a dot, adds the loss and gradient that hold its outline to the one in
/// `earlier`, which are the outputs of the network before it was trained further. Otherwise learning types
/// would bend it.
double earlier_outline_loss(std::span<const float> outputs, std::span<const float> earlier, float scale,
                            std::span<float> d_outputs);

}  // namespace oncoscale::training
