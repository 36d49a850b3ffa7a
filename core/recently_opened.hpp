#pragma once

#include <algorithm>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>

namespace oncoscale {

/// Keeps the last few of many numbered things open. Thread-safe; threads that miss together each open their
/// own.
template <class Thing>
class RecentlyOpened {
 public:
  explicit RecentlyOpened(std::size_t capacity) : capacity_(capacity) {}

  template <class Open>
  std::shared_ptr<const Thing> get(std::int64_t number, Open open) {
    std::unique_lock lock(mutex_);
    if (const auto found = std::ranges::find(entries_, number, &Entry::first); found != entries_.end()) {
      entries_.splice(entries_.begin(), entries_, found);
      return found->second;
    }
    lock.unlock();
    std::shared_ptr<const Thing> thing = open();
    lock.lock();
    if (entries_.size() == capacity_) entries_.pop_back();
    return entries_.emplace_front(number, std::move(thing)).second;
  }

 private:
  using Entry = std::pair<std::int64_t, std::shared_ptr<const Thing>>;

  std::size_t capacity_;
  std::mutex mutex_;
  std::list<Entry> entries_;  // latest first
};

}  // namespace oncoscale
