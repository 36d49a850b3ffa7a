#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>

namespace oncoscale::dmr::service {

/// Views are interactive; uploads to check and analyses are batch jobs.
enum class Urgency : std::uint8_t { view, upload, analysis };

struct Ticket {
  std::int64_t id = 0, user = 0;
  Urgency urgency = Urgency::analysis;
  std::int64_t memory = 0;

  [[nodiscard]] bool is_batch() const { return urgency != Urgency::view; }
};

/// Whose turn it is. Views and batch jobs have a lane each. In each, the next user is the one with the fewest
/// running, and then the one served longest ago. A user's uploads go before that user's analyses.
class Queue {
 public:
  void push(const Ticket& ticket, bool to_front = false);
  /// Passes over a user whose next job needs more than `most_memory`.
  [[nodiscard]] std::optional<Ticket> next(bool of_batch, std::int64_t most_memory = INT64_MAX) const;
  /// Takes out what next() gave, which counts as running until it has ended.
  void start(const Ticket& ticket);
  void end(const Ticket& ticket);
  /// False if it was not waiting.
  bool withdraw(std::int64_t user, std::int64_t id);

  [[nodiscard]] int waiting() const { return waiting_; }

 private:
  struct Turns {
    int running = 0;
    std::int64_t last_served = 0;
  };
  struct Line {
    std::array<std::deque<Ticket>, 3> tickets;  // by urgency
    Turns views, batch;

    std::deque<Ticket>& of(const Ticket& ticket) {
      return tickets.at(static_cast<std::size_t>(ticket.urgency));
    }
    Turns& turns(const Ticket& ticket) { return ticket.is_batch() ? batch : views; }
  };

  std::map<std::int64_t, Line> lines_;  // by user
  std::int64_t served_ = 0;
  int waiting_ = 0;
};

}  // namespace oncoscale::dmr::service
