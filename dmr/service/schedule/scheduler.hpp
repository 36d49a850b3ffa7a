#pragma once

#include <future>

#include "dmr/service/net/channel.hpp"
#include "dmr/service/schedule/levels.hpp"
#include "dmr/service/schedule/pool.hpp"
#include "dmr/service/schedule/watchers.hpp"
#include "dmr/service/store/jobs.hpp"

namespace oncoscale::dmr::service {

struct SchedulerOptions {
  /// Static mode: daemons that the administrator starts. The rest is for dynamic mode.
  std::vector<Address> daemons;
  std::vector<Device> devices;
  std::array<int, 3> levels{2, 4, 8};
  double patience_seconds = 60;
  int threads = 1;  ///< of each analysis
};

/// Joins the queue to the daemons, with a thread for each place that a daemon can fill. Those threads never
/// end: the service stops by dying, which is also what it must survive. Thread-safe.
class Scheduler {
 public:
  /// `on_end` is called when a batch job may have ended.
  Scheduler(Jobs& jobs, Watchers& watchers, SchedulerOptions options, std::function<void()> on_end);

  /// Takes up the stored queue, and starts or calls the daemons.
  void start();

  /// Refuses a job that no device could ever hold.
  void check_fit(std::int64_t memory) const;
  /// Of a stored job.
  void submit(const Ticket& ticket);
  /// Frees the place or the daemon of one that was cancelled or deleted.
  void withdraw(std::int64_t user, std::int64_t id);
  /// Waits for a daemon's answer to an interactive order, which is not stored.
  Channel::Message view(std::int64_t user, io::Json order);

  /// Of a running job, or null.
  [[nodiscard]] io::Json progress_of(std::int64_t id) const;
  /// Counts, and nothing of any user's.
  [[nodiscard]] io::Json status() const;

 private:
  struct View {
    io::Json order;
    std::promise<Channel::Message> answer;
    int deaths = 0;
  };
  /// What a daemon's thread shares with the others.
  struct Post {
    Waker waker;
    bool cancelled = false;
    io::Json progress;
  };
  /// What only that thread knows.
  struct Attempt {
    Ticket ticket;
    int number = 0;
    bool begun = false;
  };

  [[nodiscard]] bool is_dynamic() const { return options_.daemons.empty(); }
  // These two need the lock.
  [[nodiscard]] bool is_wanted(int daemon) const;
  void dispatch();

  void supervise();
  void tend(int daemon);
  void employ(int daemon, Channel& channel, Attempt& attempt);
  void run(int daemon, Channel& channel, Attempt& attempt);
  void lose(int daemon, const Attempt& attempt, const std::string& how);
  void release(int daemon, bool again);

  Jobs& jobs_;
  Watchers& watchers_;
  SchedulerOptions options_;
  std::function<void()> on_end_;
  Tls tls_;

  mutable std::mutex mutex_;
  Queue queue_;
  Pool pool_;
  Levels levels_;
  std::vector<Post> posts_;
  std::map<std::int64_t, View> views_;  // their ids are negative
  std::int64_t last_view_ = 0;
};

}  // namespace oncoscale::dmr::service
