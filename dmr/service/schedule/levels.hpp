#pragma once

#include <array>
#include <cmath>

namespace oncoscale::dmr::service {

/// How many daemons each device should have: the low, mid or high number. It rises a step while there are
/// more jobs than daemons, and falls a step once the lower level would have been enough for a while.
class Levels {
 public:
  static constexpr double kRiseSeconds = 1;  ///< between steps, for the new daemons to take their share

  Levels(std::array<int, 3> daemons, int devices, double patience_seconds)
      : daemons_(daemons), devices_(devices), patience_(patience_seconds) {}

  /// `jobs` are running or waiting.
  void observe(int jobs, double now) {
    if (level_ < 2 && jobs > devices_ * each() && now - risen_ >= kRiseSeconds) {
      ++level_;
      risen_ = now;
    }
    if (level_ == 0 || jobs > devices_ * daemons_.at(level_ - 1)) needed_ = now;
    if (level_ > 0 && now - needed_ > patience_) {
      --level_;
      needed_ = now;
    }
  }

  [[nodiscard]] int each() const { return daemons_.at(level_); }
  [[nodiscard]] const char* name() const { return std::array{"low", "mid", "high"}.at(level_); }

 private:
  std::array<int, 3> daemons_;
  int devices_;
  double patience_;
  int level_ = 0;
  double risen_ = -INFINITY, needed_ = 0;
};

}  // namespace oncoscale::dmr::service
