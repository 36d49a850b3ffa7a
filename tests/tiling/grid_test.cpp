#include "tiling/grid.hpp"

#include <rapidcheck.h>

#include <set>

#include "tests/support/errors.hpp"

namespace oncoscale::test {
namespace {

TEST(Grid, TheWalkVisitsEachTileOnceAndEachTouchesTheNext) {
  EXPECT_TRUE(rc::check([] {
    const tiling::TileGrid grid{{*rc::gen::inRange(1, 200), *rc::gen::inRange(1, 200)},
                                *rc::gen::inRange(5, 30)};
    const std::vector<std::int32_t> walk =
        tiling::walk_tiles(grid, *rc::gen::inRange(1, 9), [](const Rect&) { return true; });
    RC_ASSERT(std::set(walk.begin(), walk.end()).size() == walk.size());
    int64_t area = 0;
    for (std::size_t i = 0; i < walk.size(); ++i) {
      area += grid.rect(walk[i]).size().area();
      if (i > 0) RC_ASSERT(!intersect(grid.rect(walk[i - 1]).grown(1), grid.rect(walk[i])).empty());
    }
    RC_ASSERT(area == grid.image.area());
  }));
}

TEST(Grid, OnlyWideStripsShrinkATile) {
  const auto side = [](Size piece, int64_t halo) {
    const io::SlideInfo info{.levels = {{{68'000, 50'000}, piece}}};
    return tiling::fit_side(info, io::scale_of_level(info, 0, 1, 1), 1024, 64, halo);
  };
  EXPECT_EQ(side({68'000, 1}, 18), 256);
  EXPECT_EQ(side({68'000, 1}, 400), 64);
  EXPECT_EQ(side({256, 256}, 5000), 1024);
}

TEST(Grid, LimitsAreStated) {
  EXPECT_THAT(error_of([] {
                tiling::walk_tiles({{500'000, 500'000}, 16}, 1, {});
              }),
              HasSubstr("use a larger --tile"));
  const io::SlideInfo strips{.levels = {{{1'000'000, 50'000}, {1'000'000, 16}}}};
  EXPECT_THAT(error_of([&] { tiling::plan_walk(strips, io::scale_of_level(strips, 0, 1, 1), 512, 42); }),
              HasSubstr("convert it to a tiled TIFF"));
}

}  // namespace
}  // namespace oncoscale::test
