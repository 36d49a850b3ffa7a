#include "detection/peaks.hpp"

#include <cstring>
#include <limits>

namespace oncoscale::detection {
namespace {

/// The blurred map over `rect`, with minus infinity wherever that leaves the map.
void blur(const MapView& view, const Rect& rect, Size map, std::vector<float>& out) {
  const Rect inside = intersect(rect, whole(map));
  out.resize(rect.size().area());
  if (inside != rect) std::ranges::fill(out, -std::numeric_limits<float>::infinity());

  std::vector<float> columns(inside.width + 2);  // blurred down the columns, with one more at each end
  for (int64_t y = inside.y; y < inside.bottom(); ++y) {
    const float* above = view.at(inside.x, mirror(y - 1, map.height));
    const float* here = view.at(inside.x, y);
    const float* below = view.at(inside.x, mirror(y + 1, map.height));
    const auto down = [&](int64_t i) { return (above[i] + below[i]) + 2 * here[i]; };
    for (int64_t i = 0; i < inside.width; ++i) columns[i + 1] = down(i);
    columns.front() = down(mirror(inside.x - 1, map.width) - inside.x);
    columns.back() = down(mirror(inside.right(), map.width) - inside.x);

    float* row = &out[(y - rect.y) * rect.width + inside.x - rect.x];
    for (int64_t i = 0; i < inside.width; ++i)
      row[i] = ((columns[i] + columns[i + 2]) + 2 * columns[i + 1]) / 16;
  }
}

bool is_peak(const float* sample, int64_t pitch) {
  for (int64_t dy = -2; dy <= 2; ++dy) {
    for (int64_t dx = -2; dx <= 2; ++dx) {
      const float other = sample[dy * pitch + dx];
      if (other > *sample || (other == *sample && dy * pitch + dx < 0)) return false;
    }
  }
  return true;
}

}  // namespace

std::vector<Spot> find_peaks(const MapView& view, const Rect& tile, Size map, float threshold) {
  const Rect rect = tile.grown(2);
  thread_local std::vector<float> blurred;
  blur(view, rect, map, blurred);

  std::vector<Spot> peaks;
  std::vector<std::uint8_t> candidates(tile.width);
  const int64_t pitch = rect.width;
  const int64_t width = tile.width;
  std::uint8_t* const flags = candidates.data();
  for (int64_t y = 0; y < tile.height; ++y) {
    // The four nearest neighbours rule out nearly every sample, and without branches the loop vectorises.
    const float* row = &blurred[(y + 2) * pitch + 2];
    for (int64_t x = 0; x < width; ++x) {
      const float must_exceed = std::max(threshold, std::max(row[x - 1], row[x - pitch]));
      const float must_reach = std::max(row[x + 1], row[x + pitch]);
      flags[x] = static_cast<std::uint8_t>(static_cast<int>(row[x] > must_exceed) &
                                           static_cast<int>(row[x] >= must_reach));
    }
    for (int64_t x = 0; x < width; ++x) {
      const auto* next = static_cast<const std::uint8_t*>(std::memchr(flags + x, 1, width - x));
      if (next == nullptr) break;
      x = next - flags;
      if (is_peak(row + x, pitch))
        peaks.push_back({static_cast<double>(tile.x + x), static_cast<double>(tile.y + y), row[x]});
    }
  }
  return peaks;
}

}  // namespace oncoscale::detection
