#include "detection/peaks.hpp"

#include <array>
#include <bit>
#include <cmath>

// Highway compiles this file once for each instruction set, and picks one at run time.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "detection/peaks.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace oncoscale::detection::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int64_t kMaxLanes = 16;
constexpr hn::CappedTag<float, kMaxLanes> kFloats;

/// The last five rows of the blurred map, over a tile and two samples each side, and minus infinity off the
/// map.
class BlurredRows {
 public:
  BlurredRows(const MapView& view, const Rect& tile, Size map)
      : view_(view),
        map_(map),
        left_(tile.x - 2),
        inside_(intersect(tile.grown(2), whole(map))),
        pitch_(tile.width + 4 + kMaxLanes),
        rows_(5 * pitch_, -INFINITY),
        columns_(inside_.width + 2) {}

  /// From the tile's first column.
  [[nodiscard]] const float* row(int64_t y) const { return &rows_[(y + 5) % 5 * pitch_ + 2]; }

  /// The compiler vectorises these loops.
  void add(int64_t y) {
    float* const out = &rows_[(y + 5) % 5 * pitch_ + inside_.x - left_];
    const int64_t width = inside_.width;
    if (y < 0 || y >= map_.height) {
      std::fill_n(out, width, -INFINITY);
      return;
    }
    const float* above = view_.at(inside_.x, mirror(y - 1, map_.height));
    const float* here = view_.at(inside_.x, y);
    const float* below = view_.at(inside_.x, mirror(y + 1, map_.height));
    float* const columns = columns_.data();
    const auto down = [&](int64_t i) { return (above[i] + below[i]) + 2 * here[i]; };
    for (int64_t i = 0; i < width; ++i) columns[i + 1] = down(i);
    columns[0] = down(mirror(inside_.x - 1, map_.width) - inside_.x);
    columns[width + 1] = down(mirror(inside_.right(), map_.width) - inside_.x);
    for (int64_t i = 0; i < width; ++i) out[i] = ((columns[i] + columns[i + 2]) + 2 * columns[i + 1]) / 16;
  }

 private:
  const MapView& view_;
  Size map_;
  int64_t left_;
  Rect inside_;
  int64_t pitch_;
  std::vector<float> rows_;
  std::vector<float> columns_;  // blurred down the columns, with one more at each end
};

void find_in_vectors(const MapView& view, const Rect& tile, Size map, float threshold,
                     std::vector<Spot>& peaks) {
  BlurredRows blurred(view, tile, map);
  for (int64_t y = tile.y - 2; y < tile.y + 2; ++y) blurred.add(y);
  for (int64_t y = tile.y; y < tile.bottom(); ++y) {
    blurred.add(y + 2);
    const std::array rows{blurred.row(y - 2), blurred.row(y - 1), blurred.row(y), blurred.row(y + 1),
                          blurred.row(y + 2)};
    for (int64_t x = 0; x < tile.width; x += static_cast<int64_t>(hn::Lanes(kFloats))) {
      // Neighbours that come earlier must be exceeded, and later ones reached. The nearest rule out most
      // vectors.
      const auto score = hn::LoadU(kFloats, rows[2] + x);
      const auto at = [&](int row, int column)
                          HWY_ATTR { return hn::LoadU(kFloats, rows[2 + row] + x + column); };
      auto earlier = hn::Max(hn::Set(kFloats, threshold), hn::Max(at(-1, 0), at(0, -1)));
      auto later = hn::Max(at(1, 0), at(0, 1));
      if (hn::AllFalse(kFloats, hn::And(hn::Gt(score, earlier), hn::Ge(score, later)))) continue;
      for (int column = -2; column <= 2; ++column) {
        earlier = hn::Max(earlier, hn::Max(at(-2, column), at(-1, column)));
        later = hn::Max(later, hn::Max(at(1, column), at(2, column)));
      }
      std::array<std::uint8_t, 8> bits{};
      hn::StoreMaskBits(
          kFloats,
          hn::And(hn::Gt(score, hn::Max(earlier, at(0, -2))), hn::Ge(score, hn::Max(later, at(0, 2)))),
          bits.data());
      for (unsigned lanes = bits[0] | bits[1] << 8; lanes != 0; lanes &= lanes - 1) {
        const int64_t column = x + std::countr_zero(lanes);
        if (column < tile.width)
          peaks.push_back({static_cast<double>(tile.x + column), static_cast<double>(y), rows[2][column]});
      }
    }
  }
}

}  // namespace oncoscale::detection::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oncoscale::detection {

HWY_EXPORT(find_in_vectors);

std::vector<Spot> find_peaks(const MapView& view, const Rect& tile, Size map, float threshold) {
  std::vector<Spot> peaks;
  HWY_DYNAMIC_DISPATCH(find_in_vectors)(view, tile, map, threshold, peaks);
  return peaks;
}

}  // namespace oncoscale::detection
#endif
