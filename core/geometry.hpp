#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>

namespace oncoscale {

using std::int64_t;

struct Size {
  int64_t width = 0, height = 0;

  [[nodiscard]] int64_t area() const { return width * height; }
  friend bool operator==(const Size&, const Size&) = default;
};

/// The pixels [x, x + width) by [y, y + height).
struct Rect {
  int64_t x = 0, y = 0, width = 0, height = 0;

  [[nodiscard]] int64_t right() const { return x + width; }
  [[nodiscard]] int64_t bottom() const { return y + height; }
  [[nodiscard]] Size size() const { return {width, height}; }
  [[nodiscard]] bool empty() const { return width <= 0 || height <= 0; }
  [[nodiscard]] Rect grown(int64_t by) const { return {x - by, y - by, width + 2 * by, height + 2 * by}; }
  [[nodiscard]] Rect grown(Size by) const {
    return {x - by.width, y - by.height, width + 2 * by.width, height + 2 * by.height};
  }
  [[nodiscard]] bool contains(int64_t column, int64_t row) const {
    return column >= x && column < right() && row >= y && row < bottom();
  }
  /// The same pixels, counted from the corner of `frame`.
  [[nodiscard]] Rect within(const Rect& frame) const { return {x - frame.x, y - frame.y, width, height}; }
  friend bool operator==(const Rect&, const Rect&) = default;
};

inline Rect whole(Size size) {
  return {0, 0, size.width, size.height};
}

inline Rect intersect(const Rect& a, const Rect& b) {
  const int64_t x = std::max(a.x, b.x);
  const int64_t y = std::max(a.y, b.y);
  return {x, y, std::max<int64_t>(0, std::min(a.right(), b.right()) - x),
          std::max<int64_t>(0, std::min(a.bottom(), b.bottom()) - y)};
}

/// A position in level-0 pixels, with (0,0) at the centre of the top-left pixel.
struct Level0Point {
  double x = 0, y = 0;
};

/// Rounds towards positive infinity for either sign of `a`; `b` is positive.
constexpr int64_t ceil_div(int64_t a, int64_t b) {
  return a / b + (a % b > 0 ? 1 : 0);
}
constexpr int64_t round_up(int64_t a, int64_t multiple) {
  return ceil_div(a, multiple) * multiple;
}

/// The index that `i` shows in a line of `n` samples mirrored at both ends without repeating the end sample.
constexpr int64_t mirror(int64_t i, int64_t n) {
  if (n == 1) return 0;
  const int64_t phase = (i < 0 ? -i : i) % (2 * n - 2);
  return phase < n ? phase : 2 * n - 2 - phase;
}

}  // namespace oncoscale
