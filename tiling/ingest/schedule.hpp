#pragma once

#include "mpi/work_queue.hpp"
#include "tiling/ingest/options.hpp"

namespace oncoscale::tiling {

/// Arranges a plan whose items are of one unit each, and cost their sizes, as a scheduler would.
void schedule(Scheduler scheduler, int ranks, mpi::WorkQueue::Plan& plan);

/// Chooses how many transfers a rank runs at once, from what they achieve.
class StreamTuner {
 public:
  static constexpr int kMost = 8;
  static constexpr double kPeriodSeconds = 0.5;

  [[nodiscard]] int streams() const { return streams_; }
  /// Once a period in which every stream was busy. More streams are tried only while transformation waits for
  /// them, and kept only if they bring more bytes.
  void observe(double bytes_per_second, bool starved);

 private:
  int streams_ = 1;
  double rate_before_trial_ = 0;  // 0 outside a trial
  int periods_to_rest_ = 0;
};

/// What a rank's two stages have achieved, while each had work.
struct StageRates {
  double transfer_s = 0, transformation_s = 0;
  int64_t transferred_bytes = 0, transformed_bytes = 0;

  /// False until that is clear.
  [[nodiscard]] bool link_is_slower() const;
};

}  // namespace oncoscale::tiling
