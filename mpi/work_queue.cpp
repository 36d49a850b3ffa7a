#include "mpi/work_queue.hpp"

#include <algorithm>

#include "core/progress.hpp"
#include "mpi/stop.hpp"

namespace oncoscale::mpi {
namespace {

using namespace std::chrono_literals;

/// A rank asks for this much work at a time: long enough to hide the round trip, short enough to end level.
constexpr double kLeaseSeconds = 0.25;
constexpr std::int64_t kMegabyte = 1'000'000;

}  // namespace

std::optional<WorkQueue::Unit> WorkQueue::take() {
  std::unique_lock lock(mutex_);
  ++waiting_;
  if (backlog_.empty()) main_.wake();
  units_changed_.wait(lock, [&] { return ended_ || dry_ || !backlog_.empty(); });
  --waiting_;
  if (ended_ || backlog_.empty()) return std::nullopt;
  auto& [span, brief] = backlog_.front();
  Unit unit{span.item, span.begin++, std::exchange(brief, {})};
  if (span.size() == 0) backlog_.pop_front();
  --backlog_units_;
  return unit;
}

bool WorkQueue::release(const Unit& unit) {
  const std::lock_guard lock(mutex_);
  ++processed_;
  return --held_.at(unit.item) == 0 && held_.erase(unit.item) == 1;
}

void WorkQueue::deliver(std::int64_t item, std::int64_t units, std::string_view receipt) {
  post(pack(Note::deliver, item, units, receipt));
}

std::optional<WorkQueue::Complete> WorkQueue::take_complete() {
  std::unique_lock lock(mutex_);
  complete_changed_.wait(lock, [&] { return ended_ || !complete_.empty(); });
  if (ended_) return std::nullopt;
  Complete complete = std::move(complete_.front());
  complete_.pop_front();
  return complete;
}

void WorkQueue::settle(std::int64_t item, std::string_view result) {
  post(pack(Note::settle, item, result));
}

void WorkQueue::abandon(const std::exception_ptr& error) {
  {
    const std::lock_guard lock(mutex_);
    if (!error_) error_ = error;
  }
  halt();
}

void WorkQueue::post(Bytes message) {
  {
    const std::lock_guard lock(mutex_);
    outbox_.push_back(std::move(message));
  }
  main_.wake();
}

void WorkQueue::end() {
  const std::lock_guard lock(mutex_);
  ended_ = true;
  units_changed_.notify_all();
  complete_changed_.notify_all();
}

void WorkQueue::halt() {
  if (ended_) return;
  post(pack(Note::halt));
  end();
}

void WorkQueue::ask_if_low(double lease_s) {
  const std::lock_guard lock(mutex_);
  // A rank that is behind with concluding items takes on no more.
  if (asking_ || dry_ || ended_ || std::ssize(complete_) > 4 * std::int64_t{takers_}) return;
  const auto lease =
      static_cast<std::int64_t>(lease_s * static_cast<double>(processed_) / running_.seconds());
  if (backlog_units_ >= std::max<std::int64_t>(waiting_, lease / 2)) return;
  outbox_.push_back(pack(Note::ask, prefers_largest_.exchange(false), std::max<std::int64_t>(waiting_, lease),
                         processed_ - reported_));
  reported_ = processed_;
  asking_ = true;
}

void WorkQueue::handle(Note note, Unpacker& fields) {
  if (note == Note::end) return end();
  const std::lock_guard lock(mutex_);
  if (note == Note::grant) {
    auto briefs = fields.get<std::vector<std::string>>();
    auto brief = briefs.begin();
    for (const Span& span : fields.get<std::vector<Span>>()) {
      backlog_.emplace_back(span, std::move(*brief++));
      backlog_units_ += span.size();
      held_[span.item] += span.size();
    }
    dry_ = fields.get<bool>();
    has_own_work_ = fields.get<bool>();
    asking_ = false;
    units_changed_.notify_all();
  } else if (note == Note::complete) {
    complete_.push_back({fields.get<std::int64_t>(), fields.get<std::vector<std::string>>()});
    complete_changed_.notify_one();
  } else {
    closed_ = true;
  }
}

bool WorkQueue::serve(Plan plan, const std::function<bool()>& busy) {
  Channel channel(comm_);
  std::optional<Coordinator> coordinator;
  std::optional<Progress> progress;
  const bool by_bytes = plan.total_bytes > 0;
  Stopwatch unreported;
  if (comm_.is_root()) {
    coordinator.emplace(channel, comm_.size(), std::move(plan.work), plan.dealing, takers_,
                        std::move(plan.on_result));
    progress.emplace(by_bytes ? "MB" : plan.unit_name, by_bytes                 ? plan.total_bytes / kMegabyte
                                                       : plan.unit_name.empty() ? 0
                                                                                : coordinator->units_total());
  }

  for (bool left = false;;) {
    if (stop_requested()) halt();
    ask_if_low(plan.dealing == Dealing::balanced ? kLeaseSeconds
                                                 : 0);  // whole items are too unequal to stock
    if (!ended_ && unreported_bytes_ > 0 && unreported.seconds() > kLeaseSeconds) {
      post(pack(Note::advance, unreported_bytes_.exchange(0)));
      unreported.restart();
    }
    if (const bool was_ended = ended_; !left && !busy() && was_ended) {
      post(pack(Note::leave));
      left = true;
    }
    std::unique_lock lock(mutex_);
    std::vector<Bytes> outgoing = std::exchange(outbox_, {});
    lock.unlock();
    bool active = !outgoing.empty();
    for (Bytes& message : outgoing) channel.send(0, std::move(message));

    while (const auto message = channel.receive()) {
      active = true;
      Unpacker fields(message->bytes);
      if (const auto note = fields.get<Note>(); note >= Note::grant) {
        handle(note, fields);
      } else {
        coordinator->handle(message->from, note, fields);
      }
    }
    if (progress)
      progress->update(by_bytes ? coordinator->bytes_processed() / kMegabyte
                                : coordinator->units_processed());
    if (channel.flushed() && closed_ && (!coordinator || coordinator->all_left())) break;
    const bool expecting = asking_ || ended_;
    main_.serve(active ? 0us : expecting ? 500us : coordinator && comm_.size() > 1 ? 2ms : 5ms);
  }

  comm_.agree(error_);
  return comm_.all(!coordinator || coordinator->all_settled());
}

}  // namespace oncoscale::mpi
