#include "mpi/dealer.hpp"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <map>

namespace oncoscale::mpi {
namespace {

std::vector<Work> items_of(const std::vector<std::int64_t>& sizes) {
  std::vector<Work> work;
  for (const std::int64_t size : sizes) work.push_back({std::ssize(work), {{std::ssize(work), 0, size}}});
  return work;
}

TEST(Dealer, EveryUnitIsDrawnOnceInAnyOrderOfRequests) {
  EXPECT_TRUE(rc::check([] {
    const int ranks = *rc::gen::inRange(1, 9);
    std::vector<Work> work =
        items_of(*rc::gen::container<std::vector<std::int64_t>>(rc::gen::inRange<std::int64_t>(0, 60)));
    std::map<std::pair<std::int64_t, std::int64_t>, int> left;
    for (Work& item : work) {
      item.unit_cost = *rc::gen::inRange(1, 100) / 7.0;
      for (std::int64_t unit = 0; unit < item.spans[0].end; ++unit) left[{item.item, unit}] = 1;
    }
    Dealer dealer(work, ranks);
    while (!left.empty()) {
      const std::vector<Span> spans = dealer.draw(*rc::gen::inRange(0, ranks), *rc::gen::inRange(1, 30));
      RC_ASSERT(!spans.empty());
      for (const Span& span : spans) {
        for (std::int64_t unit = span.begin; unit < span.end; ++unit)
          RC_ASSERT(left.erase({span.item, unit}) == 1U);
      }
    }
    RC_ASSERT(dealer.draw(0, 1).empty());
  }));
}

TEST(Dealer, OneLargeSlideIsCutIntoARunForEachRank) {
  Dealer dealer(items_of({1000}), 4);
  for (int rank = 0; rank < 4; ++rank) {
    EXPECT_EQ(dealer.load(rank), 250);
    EXPECT_THAT(dealer.draw(rank, 10), testing::ElementsAre(Span{0, rank * 250L, rank * 250L + 10}));
  }
}

TEST(Dealer, TheLargestGoesToTheLightest) {
  const Dealer dealer(items_of({2, 7, 3, 5, 4}), 2);  // 7 + 3, and 5 + 4 + 2
  EXPECT_EQ(dealer.load(0), 10);
  EXPECT_EQ(dealer.load(1), 11);
}

TEST(Dealer, TenThousandSmallSlidesAreSpreadEvenly) {
  const Dealer dealer(items_of(std::vector<std::int64_t>(10'000, 3)), 64);
  for (int rank = 0; rank < 64; ++rank) EXPECT_NEAR(dealer.load(rank), 30'000 / 64.0, 3);
}

TEST(Dealer, ADryRankTakesTheTailOfTheSlowest) {
  Dealer dealer(items_of({200}), 2);
  while (dealer.load(1) > 0) dealer.draw(1, 100);
  EXPECT_THAT(dealer.draw(1, 1), testing::ElementsAre(Span{0, 50, 51}));
  EXPECT_EQ(dealer.load(0), 50);
}

}  // namespace
}  // namespace oncoscale::mpi
