#include "core/main_thread.hpp"

namespace oncoscale {

void MainThread::run(std::function<void()> task) {
  if (std::this_thread::get_id() == owner_) return task();
  std::future<void> done;
  {
    const std::lock_guard lock(mutex_);
    done = tasks_.emplace_back(std::move(task)).get_future();
  }
  wake();
  done.get();
}

void MainThread::wake() {
  const std::lock_guard lock(mutex_);
  woken_ = true;
  changed_.notify_one();
}

void MainThread::serve(std::chrono::microseconds limit) {
  std::vector<std::packaged_task<void()>> tasks;
  {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, limit, [&] { return woken_; });
    woken_ = false;
    tasks.swap(tasks_);
  }
  for (auto& task : tasks) task();
}

}  // namespace oncoscale
