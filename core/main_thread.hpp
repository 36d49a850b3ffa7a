#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

namespace oncoscale {

/// The mailbox of the thread that made it. MPI and HDF5 are not thread-safe, so their calls go through here.
class MainThread {
 public:
  /// Runs `task` on the main thread, waits for it, and rethrows what it threw.
  void run(std::function<void()> task);

  /// Makes the current or next call of serve() return without sleeping.
  void wake();

  /// On the main thread: sleeps until a task, a wake-up or the time limit, then runs the tasks that wait.
  void serve(std::chrono::microseconds limit);

 private:
  std::thread::id owner_ = std::this_thread::get_id();
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::packaged_task<void()>> tasks_;
  bool woken_ = false;
};

}  // namespace oncoscale
