#include "detection/matching.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <span>

namespace oncoscale::detection {
namespace {

/// By trying every pairing.
int64_t most_pairs(std::span<const Level0Point> found, const std::vector<Level0Point>& annotated,
                   unsigned taken) {
  if (found.empty()) return 0;
  int64_t best = most_pairs(found.subspan(1), annotated, taken);
  for (std::size_t i = 0; i < annotated.size(); ++i) {
    const double um = std::hypot(0.5 * (found[0].x - annotated[i].x), 0.25 * (found[0].y - annotated[i].y));
    if (um <= kMatchRadiusUm && (taken >> i & 1) == 0)
      best = std::max(best, 1 + most_pairs(found.subspan(1), annotated, taken | 1U << i));
  }
  return best;
}

TEST(Matching, PairsAsManyAsCanBePaired) {
  std::mt19937 random(1);
  const auto points = [&] {
    std::vector<Level0Point> all(random() % 9);
    for (Level0Point& point : all)
      point = {static_cast<double>(random() % 25) - 5, static_cast<double>(random() % 50)};
    return all;
  };
  for (int trial = 0; trial < 2000; ++trial) {
    const std::vector<Level0Point> found = points();
    const std::vector<Level0Point> annotated = points();
    ASSERT_EQ(match_points(found, annotated, {0.5, 0.25}).matched, most_pairs(found, annotated, 0)) << trial;
  }
}

TEST(Matching, ScoresFollowFromTheCounts) {
  const Score score{.found = 10, .annotated = 6, .matched = 4};
  EXPECT_DOUBLE_EQ(score.precision(), 0.4);
  EXPECT_DOUBLE_EQ(score.recall(), 4 / 6.0);
  EXPECT_DOUBLE_EQ(score.f1(), 0.5);
  EXPECT_EQ(Score{}.f1(), 0);
}

}  // namespace
}  // namespace oncoscale::detection
