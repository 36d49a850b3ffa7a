#pragma once

#include "tiling/tissue_mask.hpp"

namespace oncoscale::tiling {

struct MaskFinding {
  TissueMask mask;
  bool dark_field = false;  ///< mostly black, as fluorescence is
};

/// Finds stained tissue and pen ink in an overview of a brightfield slide. docs/detect.md gives the rules.
MaskFinding find_tissue(const io::Image& overview, Size level0, io::Mpp mpp);

}  // namespace oncoscale::tiling
