#pragma once

#include "classification/cell_map.hpp"

namespace oncoscale::classification {

/// Cells that are joined by their sides.
struct Region {
  struct Corner {
    int64_t x = 0, y = 0;  ///< of the grid
    friend bool operator==(const Corner&, const Corner&) = default;
  };
  /// The outline, and then any holes. No ring touches itself, so the polygon is valid wherever it is opened.
  std::vector<std::vector<Corner>> rings;
  int64_t cells = 0;
  double mean_probability = 0, greatest_probability = 0;
};

/// Of the cells whose probability reaches the threshold, in raster order of their first cells.
std::vector<Region> find_regions(const CellMap& map, float threshold);

}  // namespace oncoscale::classification
