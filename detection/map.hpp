#pragma once

#include "core/geometry.hpp"

namespace oncoscale::detection {

/// Part of a slide's probability map. Positions are those of the whole map.
struct MapView {
  const float* values = nullptr;  // (rect.height, rect.width)
  Rect rect;

  [[nodiscard]] const float* at(int64_t x, int64_t y) const {
    return values + (y - rect.y) * rect.width + (x - rect.x);
  }
};

/// A nucleus, at a column and row of the map.
struct Spot {
  double x = 0, y = 0;
  float score = 0;

  friend bool operator==(const Spot&, const Spot&) = default;
};

}  // namespace oncoscale::detection
