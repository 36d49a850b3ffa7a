#include "core/timer.hpp"

#include <ctime>
#include <fstream>

namespace oncoscale {
namespace {

const Stopwatch kSinceStart;

double thread_cpu_seconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

}  // namespace

void StageTimes::add(std::string_view stage, StageTime time) {
  const std::lock_guard lock(mutex_);
  auto entry = totals_.find(stage);
  if (entry == totals_.end()) entry = totals_.emplace(stage, StageTime{}).first;
  entry->second.elapsed_s += time.elapsed_s;
  entry->second.cpu_s += time.cpu_s;
}

StageTimes::Totals StageTimes::totals() const {
  const std::lock_guard lock(mutex_);
  return totals_;
}

StageTimer::StageTimer(StageTimes& times, const char* stage)
    : times_(times), stage_(stage), cpu_start_s_(thread_cpu_seconds()) {}

StageTimer::~StageTimer() {
  times_.add(stage_, {elapsed_.seconds(), thread_cpu_seconds() - cpu_start_s_});
}

double seconds_since_start() {
  return kSinceStart.seconds();
}

// Not getrusage, whose figure survives exec and so may be that of a large parent process.
std::int64_t peak_memory_bytes() {
  std::ifstream status("/proc/self/status");
  std::int64_t kib = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:" && status >> kib) break;
  }
  return kib * 1024;
}

}  // namespace oncoscale
