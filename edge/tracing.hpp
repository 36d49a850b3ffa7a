#pragma once

// Edge pixels are linked to their eight neighbours, less the diagonal links that merely cut a corner. A trace
// is a path from one end or junction to the next, or a ring that has neither; a lone pixel is a trace of its
// own.
#include "edge/edge_map.hpp"

namespace oncoscale::edge {

struct Pixel {
  std::int32_t x = 0, y = 0;

  friend bool operator==(const Pixel&, const Pixel&) = default;
};

/// Its two ends, and the pixels between them where it turns. A ring ends where it starts.
using Trace = std::span<const Pixel>;

/// Gives each trace whose first pixel in raster order lies in the block, whole, however far it leads. So
/// blocks that share out an image give each of its traces once.
void trace_block(EdgeMap& map, const Rect& block, const std::function<void(Trace)>& take);

}  // namespace oncoscale::edge
