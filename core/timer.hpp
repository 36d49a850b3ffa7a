#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

namespace oncoscale {

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(Clock::now() - start_).count();
  }
  void restart() { start_ = Clock::now(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// Summed over threads. Elapsed time exceeds processor time where a thread waited or shared its core.
struct StageTime {
  double elapsed_s = 0;
  double cpu_s = 0;
};

/// Where one process's time went. Thread-safe.
class StageTimes {
 public:
  using Totals = std::map<std::string, StageTime, std::less<>>;

  void add(std::string_view stage, StageTime time);
  [[nodiscard]] Totals totals() const;

 private:
  mutable std::mutex mutex_;
  Totals totals_;
};

/// Charges the calling thread's time, for as long as this lives, to a stage.
class StageTimer {
 public:
  StageTimer(StageTimes& times, const char* stage);
  ~StageTimer();
  StageTimer(const StageTimer&) = delete;
  StageTimer& operator=(const StageTimer&) = delete;

 private:
  StageTimes& times_;
  const char* stage_;
  Stopwatch elapsed_;
  double cpu_start_s_;
};

double seconds_since_start();
std::int64_t peak_memory_bytes();

}  // namespace oncoscale
