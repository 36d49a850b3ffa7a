#include "tiling/ingest/schedule.hpp"

#include <algorithm>
#include <queue>

namespace oncoscale::tiling {

namespace {

/// Nothing overlaps a rank's first download or its last cut, so both should be small. Johnson's rule would
/// have sizes rise if the link is the faster and fall if it is the slower, but which is not known yet. So
/// from largest first, two slides in three go to a rising start, and the third to a falling end. A rank that
/// then finds the link to be the slower asks for the rest largest first.
void rise_and_fall(int ranks, std::vector<mpi::Work>& work) {
  std::vector<int> seen(ranks);
  std::vector<mpi::Work> rising;
  std::vector<mpi::Work> falling;
  for (mpi::Work& item : work) (seen[item.rank]++ % 3 == 1 ? falling : rising).push_back(std::move(item));
  std::ranges::move(falling, std::move(rising.rbegin(), rising.rend(), work.begin()));
}

}  // namespace

void schedule(Scheduler scheduler, int ranks, mpi::WorkQueue::Plan& plan) {
  std::vector<mpi::Work>& work = plan.work;
  plan.dealing = scheduler == Scheduler::dynamic     ? mpi::Dealing::in_order
                 : scheduler == Scheduler::pipelined ? mpi::Dealing::assigned_then_stolen
                                                     : mpi::Dealing::assigned;
  if (scheduler == Scheduler::dynamic) return;
  if (scheduler == Scheduler::round_robin) {
    for (std::size_t i = 0; i < work.size(); ++i) work[i].rank = static_cast<int>(i % ranks);
    return;
  }
  std::ranges::stable_sort(work, std::greater{}, &mpi::Work::unit_cost);
  mpi::Loads loads(ranks);
  for (mpi::Work& item : work) item.rank = loads.add_to_lightest(item.unit_cost);
  if (scheduler == Scheduler::pipelined) rise_and_fall(ranks, work);
}

void StreamTuner::observe(double bytes_per_second, bool starved) {
  constexpr double kLeastGain = 1.25;
  constexpr int kRestPeriods = 60;
  const double before = std::exchange(rate_before_trial_, 0);
  if (bytes_per_second < kLeastGain * before) {
    streams_ /= 2;
    periods_to_rest_ = kRestPeriods;
  } else if (periods_to_rest_ > 0) {
    --periods_to_rest_;
  } else if (starved && streams_ < kMost) {
    rate_before_trial_ = bytes_per_second;
    streams_ *= 2;
  }
}

bool StageRates::link_is_slower() const {
  constexpr double kLeastSeconds = 4;  // for the tuner to find its streams
  constexpr double kMargin = 0.85;     // a full scratch folder makes the two rates equal
  return transfer_s >= kLeastSeconds && static_cast<double>(transferred_bytes) * transformation_s <
                                            kMargin * static_cast<double>(transformed_bytes) * transfer_s;
}

}  // namespace oncoscale::tiling
