#pragma once

#include <unordered_map>

#include "edge/bits.hpp"
#include "tiling/grid.hpp"

namespace oncoscale::edge {

/// The edges of a whole image, of which only the tiles in use are in memory. For one thread.
class EdgeMap {
 public:
  EdgeMap(const tiling::TileGrid& grid, std::function<Bits(int64_t tile)> load)
      : grid_(grid), load_(std::move(load)) {}

  /// Past the image there are none.
  Bits read(const Rect& rect);
  /// The 3 x 3 pixels round one, in raster order from the lowest bit.
  unsigned neighbourhood(int64_t x, int64_t y);

 private:
  const Bits& tile(int64_t column, int64_t row);

  tiling::TileGrid grid_;
  std::function<Bits(int64_t)> load_;
  // When the recent tiles fill their half of the room, the older ones go and they become the older.
  std::unordered_map<int64_t, Bits> recent_, older_;
  std::size_t recent_bytes_ = 0;
};

/// The same as EdgeMap's, for a pixel that is not on the border.
inline unsigned neighbourhood(const Bits& bits, int64_t x, int64_t y) {
  return static_cast<unsigned>(bits.get(x - 1, y - 1, 3) | bits.get(x - 1, y, 3) << 3 |
                               bits.get(x - 1, y + 1, 3) << 6);
}

}  // namespace oncoscale::edge
