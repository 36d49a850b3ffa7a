#pragma once

// The first stage: the distance of every window of a grid from a query, by the histograms of their rings.
#include "cbir/colours.hpp"

namespace oncoscale::cbir {

/// A query's rings. In a bin that the query lacks, a window's term of the chi-square is just its count, so
/// all such bins share one slot. Stained tissue fills about a tenth of the bins.
struct RingHistograms {
  static constexpr int64_t kSlotMultiple = 16;

  RingHistograms(const Colours& query, int64_t count);

  Size size;
  int64_t rings, slots = 0;
  std::array<std::uint16_t, kBins> slot_of{};
  std::vector<float> counts;   ///< (rings, slots), from the outside
  std::vector<float> weights;  ///< by ring: from a sum over counts to its share of the distance
};

/// The corners of windows: `count` of them each way, `step` apart, from (x, y).
struct WindowGrid {
  int64_t x = 0, y = 0;
  Size step, count;

  [[nodiscard]] Rect window(int64_t index, Size size) const {
    return {x + index % count.width * step.width, y + index / count.width * step.height, size.width,
            size.height};
  }
};

/// One thread's working memory.
class Scanner {
 public:
  /// In raster order: the mean over the rings of 2 sum (a - b)^2 / (a + b), of histograms that each add up to
  /// one. So it runs from 0 to 4. A window's distance has the same bits in any grid.
  const std::vector<float>& scan(const RingHistograms& query, const Colours& image, const WindowGrid& grid);

 private:
  std::vector<std::int32_t> counts_;
  std::vector<float> distances_;
};

}  // namespace oncoscale::cbir
