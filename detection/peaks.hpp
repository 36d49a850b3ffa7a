#pragma once

#include <vector>

#include "detection/map.hpp"

namespace oncoscale::detection {

/// How far past a tile the map must be known: one sample for the blur, two for the maximum.
constexpr int64_t kPeakHalo = 3;

/// The samples of `tile` that, after a 3 x 3 binomial blur, exceed the threshold and are the greatest of
/// their 5 x 5 neighbours, in raster order. Of equal neighbours the first counts. The blur mirrors the map at
/// its border. `view` covers the tile and its halo, as far as they lie inside a map of size `map`.
std::vector<Spot> find_peaks(const MapView& view, const Rect& tile, Size map, float threshold);

}  // namespace oncoscale::detection
