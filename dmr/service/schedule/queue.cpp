#include "dmr/service/schedule/queue.hpp"

#include <tuple>

namespace oncoscale::dmr::service {

void Queue::push(const Ticket& ticket, bool to_front) {
  std::deque<Ticket>& tickets = lines_[ticket.user].of(ticket);
  tickets.insert(to_front ? tickets.begin() : tickets.end(), ticket);
  ++waiting_;
}

std::optional<Ticket> Queue::next(bool of_batch, std::int64_t most_memory) const {
  std::optional<Ticket> best;
  std::tuple<int, std::int64_t, std::int64_t> best_claim;
  for (const auto& [user, line] : lines_) {
    const auto& [views, uploads, analyses] = line.tickets;
    const std::deque<Ticket>& tickets = !of_batch ? views : uploads.empty() ? analyses : uploads;
    if (tickets.empty() || tickets.front().memory > most_memory) continue;
    const Turns& turns = of_batch ? line.batch : line.views;
    const std::tuple claim(turns.running, turns.last_served, tickets.front().id);
    if (!best || claim < best_claim) std::tie(best, best_claim) = std::pair(tickets.front(), claim);
  }
  return best;
}

void Queue::start(const Ticket& ticket) {
  Line& line = lines_.at(ticket.user);
  line.of(ticket).pop_front();
  line.turns(ticket) = {line.turns(ticket).running + 1, ++served_};
  --waiting_;
}

void Queue::end(const Ticket& ticket) {
  --lines_.at(ticket.user).turns(ticket).running;
}

bool Queue::withdraw(std::int64_t user, std::int64_t id) {
  const int before = waiting_;
  for (std::deque<Ticket>& tickets : lines_[user].tickets)
    waiting_ -=
        static_cast<int>(std::erase_if(tickets, [&](const Ticket& ticket) { return ticket.id == id; }));
  return waiting_ < before;
}

}  // namespace oncoscale::dmr::service
