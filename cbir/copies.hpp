#pragma once

// On a coarse grid, the window nearest to the place that a query was cut from may look no more like it than
// any other. So exact copies are also sought by themselves. A copy must cover one of a sparse grid of small
// squares, and that square's pixels, in any order, are then those of one of the query's own squares.
#include <span>

#include "cbir/pose.hpp"

namespace oncoscale::cbir {

class CopyFinder {
 public:
  explicit CopyFinder(const io::Image& query);

  /// The copies, in any of `poses`, that are found from the squares whose corners lie in `tile`. `pixels`
  /// holds `window` of the image, which must reach a query's length past the tile, where the image does.
  [[nodiscard]] std::vector<Rect> find(std::span<const io::Image> poses, const io::ImageView& pixels,
                                       const Rect& window, const Rect& tile) const;

 private:
  struct Square {
    std::uint64_t hash = 0;
    std::int32_t x = 0, y = 0;
  };

  Size size_;
  int64_t side_;
  std::vector<Square> squares_;  // by hash; those that recur, as flat ones do, say nothing and are left out
};

}  // namespace oncoscale::cbir
