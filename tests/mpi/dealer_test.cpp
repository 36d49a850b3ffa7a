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
    EXPECT_THAT(dealer.draw(rank, 10), testing::ElementsAre(Span{0, rank * 250L, rank * 250L + 10}));
    EXPECT_EQ(dealer.load(rank), 240);
  }
}

TEST(Dealer, TheLargestIsSharedFirstAndTheSmallestComesLast) {
  Dealer dealer(items_of({2, 40, 3, 4}), 2);
  EXPECT_THAT(dealer.draw(0, 1), testing::ElementsAre(Span{1, 0, 1}));
  EXPECT_THAT(dealer.draw(1, 1), testing::ElementsAre(Span{1, 20, 21}));
  std::vector<std::int64_t> items;
  for (int unit = 0; unit < 19 + 9; ++unit) items.push_back(dealer.draw(0, 1).at(0).item);
  items.erase(std::unique(items.begin(), items.end()), items.end());
  EXPECT_THAT(items, testing::ElementsAre(1, 3, 2, 0));
}

TEST(Dealer, TenThousandSmallSlidesAreSpreadEvenlyAndNotCut) {
  Dealer dealer(items_of(std::vector<std::int64_t>(10'000, 3)), 64);
  std::vector<std::int64_t> drawn(64);
  std::map<std::int64_t, int> owners;
  int shared = 0;
  for (int turn = 0; turn < 64 * 500; ++turn) {
    for (const Span& span : dealer.draw(turn % 64, 1)) {
      drawn[turn % 64] += span.size();
      shared += owners.try_emplace(span.item, turn % 64).first->second != turn % 64 ? 1 : 0;
    }
  }
  for (const std::int64_t units : drawn) EXPECT_NEAR(static_cast<double>(units), 30'000 / 64.0, 3);
  EXPECT_LT(shared, 64);  // only the last are stolen from
}

TEST(Dealer, ADryRankTakesTheTailOfTheSlowest) {
  Dealer dealer(items_of({200}), 2);
  dealer.draw(0, 2);
  for (int unit = 0; unit < 100; ++unit) dealer.draw(1, 1);
  EXPECT_THAT(dealer.draw(1, 1), testing::ElementsAre(Span{0, 51, 52}));
  EXPECT_EQ(dealer.load(0), 49);
}

}  // namespace
}  // namespace oncoscale::mpi
