#include "dmr/service/schedule/scheduler.hpp"

#include <thread>

#include "core/log.hpp"
#include "core/text.hpp"
#include "dmr/service/refusal.hpp"
#include "dmr/service/schedule/child.hpp"

namespace oncoscale::dmr::service {
namespace {

using namespace std::chrono_literals;

constexpr auto kViewPatience = 60s;
constexpr auto kSupervisionPause = 250ms;
constexpr double kMostRetrySeconds = 5, kIdleSeconds = 60;

std::string too_large(std::int64_t memory, std::int64_t most) {
  return fmt::format(
      "it needs about {} of memory, and no device has over {}; use fewer samples, or ask the administrator",
      bytes_text(memory), bytes_text(most));
}

/// A job's next state must be stored, so a full disk only holds its daemon up.
template <class Step>
auto insist(Step step) {
  for (;; std::this_thread::sleep_for(2s)) {
    try {
      return step();
    } catch (const std::exception& error) {
      log_warning("{}; trying again", error.what());
    }
  }
}

}  // namespace

Scheduler::Scheduler(Jobs& jobs, Watchers& watchers, SchedulerOptions options, std::function<void()> on_end)
    : jobs_(jobs),
      watchers_(watchers),
      options_(std::move(options)),
      on_end_(std::move(on_end)),
      tls_(Tls::with_secret(jobs.folder().secret(), false)),
      pool_(options_.devices,
            static_cast<int>(options_.daemons.size() + options_.devices.size() * options_.levels[2])),
      levels_(options_.levels, static_cast<int>(options_.devices.size()), options_.patience_seconds),
      posts_(pool_.daemons().size()) {}

void Scheduler::start() {
  for (const Ticket& ticket : jobs_.recover()) queue_.push(ticket);
  if (queue_.waiting() > 0) log_info("taking up {} from before", counted(queue_.waiting(), "job"));
  for (int daemon = 0; daemon < std::ssize(posts_); ++daemon)
    std::thread(&Scheduler::tend, this, daemon).detach();
  std::thread(&Scheduler::supervise, this).detach();
}

void Scheduler::check_fit(std::int64_t memory) const {
  const std::lock_guard lock(mutex_);
  if (const std::int64_t most = pool_.most_memory(); most > 0 && memory > most)
    throw Refusal(413, too_large(memory, most));
}

void Scheduler::submit(const Ticket& ticket) {
  const std::lock_guard lock(mutex_);
  queue_.push(ticket);
  dispatch();
  watchers_.notify(ticket.user, ticket.id, false);
}

void Scheduler::withdraw(std::int64_t user, std::int64_t id) {
  const std::lock_guard lock(mutex_);
  if (queue_.withdraw(user, id)) dispatch();
  for (std::size_t daemon = 0; daemon < posts_.size(); ++daemon) {
    if (const auto& ticket = pool_.daemons()[daemon].ticket; !ticket || ticket->id != id) continue;
    posts_[daemon].cancelled = true;
    posts_[daemon].waker.wake();
  }
}

Channel::Message Scheduler::view(std::int64_t user, io::Json order) {
  std::unique_lock lock(mutex_);
  const std::int64_t id = order["id"] = --last_view_;
  std::future answer = views_.emplace(id, View{std::move(order)}).first->second.answer.get_future();
  queue_.push({id, user, Urgency::view});
  dispatch();
  lock.unlock();
  if (answer.wait_for(kViewPatience) == std::future_status::ready) return answer.get();
  withdraw(user, id);
  lock.lock();
  views_.erase(id);
  refuse(503, "no daemon answered within a minute; try again later");
}

io::Json Scheduler::progress_of(std::int64_t id) const {
  const std::lock_guard lock(mutex_);
  for (std::size_t daemon = 0; daemon < posts_.size(); ++daemon) {
    if (const auto& ticket = pool_.daemons()[daemon].ticket; ticket && ticket->id == id)
      return posts_[daemon].progress;
  }
  return nullptr;
}

io::Json Scheduler::status() const {
  const std::lock_guard lock(mutex_);
  io::Json devices = io::Json::array();
  for (const Device& device : pool_.devices()) {
    int daemons = 0;
    int busy = 0;
    for (const Pool::Daemon& daemon : pool_.daemons()) {
      if (daemon.device != std::ssize(devices)) continue;
      ++daemons;
      busy += daemon.ticket ? 1 : 0;
    }
    devices.push_back(
        {{"name", device.name}, {"memory", device.memory}, {"daemons", daemons}, {"busy", busy}});
  }
  return {{"mode", is_dynamic() ? "dynamic" : "static"},
          {"level", is_dynamic() ? io::Json(levels_.name()) : io::Json()},
          {"waiting", queue_.waiting()},
          {"devices", devices}};
}

bool Scheduler::is_wanted(int daemon) const {
  return !is_dynamic() || daemon < levels_.each() * std::ssize(options_.devices);
}

void Scheduler::dispatch() {
  // A job whose memory does not fit yet is not passed by smaller ones, or it might wait for ever. One whose
  // only large enough device has gone is.
  for (const bool of_batch : {false, true}) {
    while (const std::optional<Ticket> ticket = queue_.next(of_batch, pool_.most_live_memory())) {
      const std::optional<int> daemon = pool_.place(*ticket);
      if (!daemon) break;
      queue_.start(*ticket);
      posts_[*daemon].waker.wake();
    }
  }
}

void Scheduler::supervise() {
  for (;; std::this_thread::sleep_for(kSupervisionPause)) {
    std::unique_lock lock(mutex_);
    const int before = levels_.each();
    if (is_dynamic()) levels_.observe(queue_.waiting() + pool_.running(), seconds_since_start());
    if (levels_.each() != before) {
      log_info("the load is {}: {} for each device", levels_.name(), counted(levels_.each(), "daemon"));
      for (const Post& post : posts_) post.waker.wake();
    }
    // The devices may be smaller than when a job was accepted, or unknown then. Static daemons get time to
    // appear.
    const std::optional<Ticket> next = queue_.next(true);
    const std::int64_t most = pool_.most_memory();
    if (!next || most == 0 || next->memory <= most || (!is_dynamic() && seconds_since_start() < kIdleSeconds))
      continue;
    queue_.withdraw(next->user, next->id);
    dispatch();
    lock.unlock();
    insist([&] { jobs_.finish(next->id, 0, {{"error", too_large(next->memory, most)}}); });
    watchers_.notify(next->user, next->id);
    on_end_();
  }
}

void Scheduler::tend(int daemon) {
  const auto wanted = [&] {
    const std::lock_guard lock(mutex_);
    return is_wanted(daemon);
  };
  std::string last_trouble;
  for (double pause = 0;; std::this_thread::sleep_for(std::chrono::duration<double>(pause))) {
    while (!wanted()) std::ignore = posts_[daemon].waker.wait(kIdleSeconds);
    std::optional<Child> child;
    std::string name = is_dynamic() ? fmt::format("{}", daemon + 1) : options_.daemons[daemon].text();
    Attempt attempt;
    try {
      int device = is_dynamic() ? daemon % static_cast<int>(options_.devices.size()) : 0;
      if (is_dynamic()) {
        child.emplace(std::vector<std::string>{"daemon", "--attached", "--data", jobs_.folder().root(),
                                               "--device", options_.devices[device].name});
        name = fmt::format("{} (process {})", name, child->id());
      }
      Channel channel(child ? child->take_socket() : connect_to(options_.daemons[daemon]), tls_,
                      Channel::kSilenceSeconds);
      const io::Json hello = channel.receive().head;
      if (hello.at("protocol") != Channel::kProtocol) fail("it is of another version of Oncoscale");
      {
        const std::lock_guard lock(mutex_);
        if (!is_dynamic()) device = pool_.describe({hello.at("device"), hello.at("memory")});
        pool_.join(daemon, device);
        dispatch();
        log_info("daemon {} is ready on {}", name, pool_.devices()[device].name);
      }
      pause = 0;
      last_trouble.clear();
      employ(daemon, channel, attempt);
    } catch (const std::exception& error) {
      {
        const std::lock_guard lock(mutex_);
        pool_.leave(daemon);
      }
      const std::string how = child ? child->end() : fmt::format("is out of reach: {}", error.what());
      if (std::exchange(last_trouble, how) != how) log_warning("daemon {} {}", name, how);
      lose(daemon, attempt, how);
      pause = std::min(kMostRetrySeconds, 2 * pause + 0.05);
    }
  }
}

/// Returns when the daemon is no longer wanted.
void Scheduler::employ(int daemon, Channel& channel, Attempt& attempt) {
  for (;;) {
    std::unique_lock lock(mutex_);
    const std::optional<Ticket> ticket = pool_.daemons()[daemon].ticket;
    if (!ticket && (!is_wanted(daemon) || pool_.daemons()[daemon].device < 0)) return pool_.leave(daemon);
    lock.unlock();
    if (ticket) {
      run(daemon, channel, attempt = {*ticket});
      attempt = {};
      release(daemon, false);
    } else if (channel.wait(posts_[daemon].waker, kIdleSeconds)) {
      channel.receive();  // an idle daemon says nothing, so this finds it gone
    }
  }
}

void Scheduler::run(int daemon, Channel& channel, Attempt& attempt) {
  const Ticket& ticket = attempt.ticket;
  Post& post = posts_[daemon];
  const auto locked = [&](const auto& step) {
    const std::lock_guard lock(mutex_);
    return step();
  };
  const io::Json order = ticket.is_batch() ? insist([&] { return jobs_.start(ticket.id); }) : locked([&] {
    return views_.contains(ticket.id) ? views_.at(ticket.id).order : io::Json();
  });
  if (order.is_null()) return;
  attempt.number = order.value("attempts", 0);
  channel.send(order);

  Channel::Message message;
  for (Stopwatch silence; !message.head.contains("seconds");) {
    if (locked([&] { return std::exchange(post.cancelled, false); })) channel.send({{"cancel", ticket.id}});
    if (!channel.wait(post.waker, Channel::kSilenceSeconds - silence.seconds())) {
      if (silence.seconds() >= Channel::kSilenceSeconds) fail<NetError>("it fell silent");
      continue;
    }
    message = channel.receive();
    silence.restart();
    attempt.begun = true;
    if (message.head.contains("stage") && ticket.is_batch() &&
        locked([&] { return std::exchange(post.progress, message.head) != message.head; }))
      watchers_.notify(ticket.user, ticket.id, false);
  }

  if (ticket.is_batch()) {
    insist([&] { jobs_.finish(ticket.id, attempt.number, message.head); });
    watchers_.notify(ticket.user, ticket.id);
    on_end_();
  } else if (auto view = locked([&] { return views_.extract(ticket.id); })) {
    view.mapped().answer.set_value(std::move(message));
  }
}

/// The daemon has left the pool, perhaps with a ticket that it had not yet seen.
void Scheduler::lose(int daemon, const Attempt& attempt, const std::string& how) {
  std::unique_lock lock(mutex_);
  const std::optional<Ticket> ticket = pool_.daemons()[daemon].ticket;
  if (!ticket) return dispatch();
  const auto view = views_.find(ticket->id);
  if (view != views_.end() && attempt.begun && ++view->second.deaths == Jobs::kMostDeaths) {
    view->second.answer.set_value({{{"error", "it lost its daemon twice; the second " + how}}});
    views_.erase(view);
  }
  lock.unlock();
  // A ticket whose job has gone is dropped by the next daemon to get it.
  const bool again =
      attempt.number == 0 || insist([&] {
        return jobs_.retry(ticket->id, attempt.number, attempt.begun ? std::optional(how) : std::nullopt);
      });
  release(daemon, again);
  if (ticket->is_batch()) watchers_.notify(ticket->user, ticket->id);
  on_end_();
}

void Scheduler::release(int daemon, bool again) {
  const std::lock_guard lock(mutex_);
  const Ticket ticket = pool_.daemons()[daemon].ticket.value();
  pool_.release(daemon);
  queue_.end(ticket);
  posts_[daemon].cancelled = false;
  posts_[daemon].progress = nullptr;
  if (again) queue_.push(ticket, true);
  if (!is_wanted(daemon)) pool_.leave(daemon);
  dispatch();
}

}  // namespace oncoscale::dmr::service
