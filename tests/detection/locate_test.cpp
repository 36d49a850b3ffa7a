// Tiles of any size must give what plain code gives for the whole map.

#include <gmock/gmock.h>
#include <hwy/targets.h>

#include <random>

#include "detection/centroids.hpp"
#include "detection/nucleus.hpp"
#include "detection/peaks.hpp"
#include "tiling/grid.hpp"

namespace oncoscale::detection {
namespace {

constexpr float kThreshold = 0.5;

/// Of few, exact values, so that there are plateaus, and regions that wind through many tiles.
struct RandomMap {
  explicit RandomMap(unsigned seed) {
    std::mt19937 random(seed);
    const auto pick = [&](int64_t count) { return static_cast<int64_t>(random() % count); };
    grid = {{1 + pick(60), 1 + pick(60)}, 1 + pick(20)};
    const int64_t levels = 4 + pick(3);
    for (int64_t i = 0; i < grid.image.area(); ++i) values.push_back(static_cast<float>(pick(levels)) / 4);
  }

  [[nodiscard]] bool holds(int64_t x, int64_t y) const {
    return !intersect({x, y, 1, 1}, whole(grid.image)).empty();
  }
  [[nodiscard]] float at(int64_t x, int64_t y) const { return values[y * grid.image.width + x]; }

  /// Calls `find` for each tile, with a view that is NaN wherever it leaves the map.
  template <class Find>
  [[nodiscard]] std::vector<Spot> by_tile(int64_t halo, Find find) const {
    std::vector<Spot> spots;
    for (int64_t tile = 0; tile < grid.columns() * grid.rows(); ++tile) {
      const Rect rect = grid.rect(tile).grown(halo);
      std::vector<float> part;
      for (int64_t y = rect.y; y < rect.bottom(); ++y) {
        for (int64_t x = rect.x; x < rect.right(); ++x) part.push_back(holds(x, y) ? at(x, y) : NAN);
      }
      std::ranges::copy(find(MapView{part.data(), rect}, grid.rect(tile)), std::back_inserter(spots));
    }
    return spots;
  }

  tiling::TileGrid grid;
  std::vector<float> values;
};

std::vector<Spot> sorted(std::vector<Spot> spots) {
  std::ranges::sort(spots, {}, [](const Spot& spot) { return std::tuple(spot.y, spot.x, spot.score); });
  return spots;
}

std::vector<Spot> plain_peaks(const RandomMap& map) {
  const Size size = map.grid.image;
  const auto blurred = [&](int64_t x, int64_t y) {
    float sum = 0;
    for (int k = 0; k < 9; ++k) {
      sum += map.at(mirror(x + k % 3 - 1, size.width), mirror(y + k / 3 - 1, size.height)) *
             (k % 3 == 1 ? 2.0F : 1.0F) * (k / 3 == 1 ? 2.0F : 1.0F);
    }
    return sum / 16;
  };
  std::vector<Spot> peaks;
  for (int64_t i = 0; i < size.area(); ++i) {
    const int64_t x = i % size.width;
    const int64_t y = i / size.width;
    const float value = blurred(x, y);
    bool peak = value > kThreshold;
    for (int k = 0; k < 25; ++k) {
      if (!map.holds(x + k % 5 - 2, y + k / 5 - 2)) continue;
      const float other = blurred(x + k % 5 - 2, y + k / 5 - 2);
      peak = peak && (k < 12 ? other < value : other <= value);
    }
    if (peak) peaks.push_back({static_cast<double>(x), static_cast<double>(y), value});
  }
  return peaks;
}

std::vector<Spot> plain_centroids(RandomMap map) {
  std::vector<Spot> centres;
  const int64_t width = map.grid.image.width;
  for (int64_t start = 0; start < map.grid.image.area(); ++start) {
    Spot sum;
    double count = 0;
    const std::function<void(int64_t, int64_t)> flood = [&](int64_t x, int64_t y) {
      if (!map.holds(x, y) || map.at(x, y) <= kThreshold) return;
      sum = {sum.x + static_cast<double>(x), sum.y + static_cast<double>(y),
             std::max(sum.score, map.at(x, y))};
      ++count;
      map.values[y * width + x] = 0;
      for (int k = 0; k < 9; ++k) flood(x + k % 3 - 1, y + k / 3 - 1);
    };
    flood(start % width, start / width);
    if (count > 0) centres.push_back({sum.x / count, sum.y / count, sum.score});
  }
  return centres;
}

TEST(Locate, NoPeakIsLostOrDoubledAtASeamOnAnyInstructionSet) {
  std::size_t total = 0;
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (unsigned seed = 0; seed < 300; ++seed) {
      const RandomMap map(seed);
      const std::vector<Spot> peaks = map.by_tile(kPeakHalo, [&](const MapView& view, const Rect& tile) {
        return find_peaks(view, tile, map.grid.image, kThreshold);
      });
      EXPECT_EQ(sorted(peaks), plain_peaks(map)) << seed << " " << hwy::TargetName(target);
      total += peaks.size();
    }
  }
  hwy::SetSupportedTargetsForTest(0);
  EXPECT_GT(total, 3000);
}

TEST(Nuclei, TheRadixSortMatchesAPlainOne) {
  std::mt19937 random(1);
  for (const unsigned rows : {1U, 3U, 300U, 200'000'000U}) {
    for (const unsigned columns : {1U, 1000U, 200'000'000U}) {
      std::vector<Nucleus> nuclei(random() % 50'000);
      for (Nucleus& nucleus : nuclei)
        nucleus = {static_cast<int>(random() % rows) - 50, static_cast<int>(random() % columns) - 50,
                   static_cast<float>(random() % 9)};
      std::vector<Nucleus> wanted = nuclei;
      std::sort(wanted.begin(), wanted.end());
      sort_nuclei(nuclei);
      EXPECT_TRUE(nuclei == wanted) << rows << " " << columns;
    }
  }
}

TEST(Locate, NoCentroidIsLostOrDoubledAtASeam) {
  std::size_t joined = 0;
  for (unsigned seed = 0; seed < 300; ++seed) {
    const RandomMap map(seed);
    Seams all;
    std::vector<Spot> spots = map.by_tile(0, [&](const MapView& view, const Rect& tile) {
      Seams seams;
      std::vector<Spot> inner = find_centroids(view, tile, kThreshold, seams);
      all.append(seams);
      return inner;
    });
    joined += all.fragments.size();
    std::ranges::copy(join_seams(all), std::back_inserter(spots));
    ASSERT_EQ(sorted(spots), sorted(plain_centroids(map))) << seed;
  }
  EXPECT_GT(joined, 3000);
}

}  // namespace
}  // namespace oncoscale::detection
