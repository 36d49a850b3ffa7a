#pragma once

#include "edge/edge_map.hpp"
#include "tiling/application.hpp"

namespace oncoscale::edge {

/// The image, and four views of the middle of one block: magnitude, orientation, edges, and edges over the
/// image.
std::vector<io::Picture> draw_panels(const tiling::Finishing& finishing, double sigma, EdgeMap& map,
                                     const Rect& block);

}  // namespace oncoscale::edge
