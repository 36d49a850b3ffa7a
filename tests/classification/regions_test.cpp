#include "classification/regions.hpp"

#include <gmock/gmock.h>
#include <opencv2/imgproc.hpp>

#include <set>

#include "core/random.hpp"

namespace oncoscale::test {
namespace {

using classification::Region;

bool encloses(const Region& region, int x, int y) {
  bool inside = false;
  for (const auto& ring : region.rings) {
    for (std::size_t i = 0; i < ring.size(); ++i) {
      const Region::Corner a = ring[i];
      const Region::Corner b = ring[(i + 1) % ring.size()];
      if (a.x > x && (a.y <= y) != (b.y <= y)) inside = !inside;
    }
  }
  return inside;
}

TEST(TumourRegions, EncloseExactlyTheConnectedCellsOverTheThreshold) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    Random random(seed);
    cv::Mat1b over(1 + static_cast<int>(random.below(12)), 1 + static_cast<int>(random.below(12)),
                   std::uint8_t{0});
    std::vector<classification::Cell> cells;
    for (int i = 0; i < over.rows * over.cols; ++i) {
      if (random.chance(0.1)) continue;
      cells.push_back({i / over.cols, i % over.cols, static_cast<float>(random.uniform())});
      over(i) = cells.back().probability >= 0.3F ? 1 : 0;
    }
    cv::Mat1i parts;
    const std::vector<Region> regions =
        find_regions(classification::CellMap({over.cols, over.rows}, cells), 0.3F);
    ASSERT_EQ(regions.size(), cv::connectedComponents(over, parts, 4) - 1);
    for (const Region& region : regions) {
      std::multiset<int> inside;
      for (int i = 0; i < over.rows * over.cols; ++i) {
        if (encloses(region, i % over.cols, i / over.cols)) inside.insert(parts(i));
      }
      ASSERT_EQ(inside.size(), region.cells);
      EXPECT_GT(*inside.begin(), 0);
      EXPECT_EQ(inside.count(*inside.begin()), cv::countNonZero(parts == *inside.begin()));
      EXPECT_EQ(*inside.begin(), *inside.rbegin());
      for (const auto& ring : region.rings) {
        for (const Region::Corner corner : ring)
          EXPECT_EQ(std::ranges::count(ring, corner), 1) << "a ring touches itself";
      }
    }
  }
}

}  // namespace
}  // namespace oncoscale::test
