#include "tiling/ingest/schedule.hpp"

#include <gmock/gmock.h>

namespace oncoscale::tiling {
namespace {

using testing::ElementsAre;

/// The sizes that each of two ranks gets, when rank 1 asks for all that it can before rank 0 asks again.
std::vector<std::vector<double>> deal(Scheduler scheduler) {
  const std::vector<double> sizes{5, 1, 9, 2, 7, 3};
  mpi::WorkQueue::Plan plan;
  for (int64_t i = 0; i < std::ssize(sizes); ++i) plan.work.push_back({i, {{i, 0, 1}}, sizes[i]});
  schedule(scheduler, 2, plan);
  mpi::Dealer dealer(plan.work, 2, plan.dealing);
  std::vector<std::vector<double>> hands(2);
  const auto draw = [&](int rank) {
    const std::vector<mpi::Span> spans = dealer.draw(rank, 1);
    for (const mpi::Span& span : spans) hands[rank].push_back(sizes[span.item]);
    return !spans.empty();
  };
  draw(0);
  while (draw(1)) {
  }
  while (draw(0)) {
  }
  return hands;
}

TEST(Schedulers, DealAsThePaperSays) {
  EXPECT_THAT(deal(Scheduler::dynamic), ElementsAre(ElementsAre(5), ElementsAre(1, 9, 2, 7, 3)));
  EXPECT_THAT(deal(Scheduler::round_robin), ElementsAre(ElementsAre(5, 9, 7), ElementsAre(1, 2, 3)));
  EXPECT_THAT(deal(Scheduler::greedy), ElementsAre(ElementsAre(9, 3, 2), ElementsAre(7, 5, 1)));
  EXPECT_THAT(deal(Scheduler::pipelined), ElementsAre(ElementsAre(2), ElementsAre(1, 7, 5, 3, 9)))
      << "the last two are stolen";
}

TEST(Schedulers, ARankOnAClearlySlowerLinkTakesTheRestLargestFirst) {
  EXPECT_TRUE((StageRates{10, 5, 100, 80}.link_is_slower()));
  EXPECT_FALSE((StageRates{10, 10, 100, 95}.link_is_slower()));
  EXPECT_FALSE((StageRates{1, 0.5, 100, 80}.link_is_slower())) << "too early to tell";
  EXPECT_FALSE((StageRates{10, 0, 100, 0}.link_is_slower())) << "nothing is cut yet";

  mpi::Dealer dealer({{0, {{0, 0, 1}}, 1}, {1, {{1, 0, 1}}, 2}, {2, {{2, 0, 1}}, 9}, {3, {{3, 0, 1}}, 5}}, 1,
                     mpi::Dealing::assigned_then_stolen);
  EXPECT_EQ(dealer.draw(0, 1).at(0).item, 0);
  dealer.put_largest_first(0);
  for (const int item : {2, 3, 1}) EXPECT_EQ(dealer.draw(0, 1).at(0).item, item);
}

TEST(StreamTuner, SettlesOnTheFewestStreamsThatFillTheLink) {
  for (const auto& [streams_that_help, starved, wanted] :
       {std::tuple{1, true, 1}, {4, true, 4}, {100, true, 8}, {100, false, 1}}) {
    StreamTuner tuner;
    for (int period = 0; period < 20; ++period)
      tuner.observe(1e6 * std::min(tuner.streams(), streams_that_help), starved);
    EXPECT_EQ(tuner.streams(), wanted);
  }
}

}  // namespace

}  // namespace oncoscale::tiling
