#include "training/downpour/server.hpp"

#include <cmath>
#include <cstring>
#include <utility>

namespace oncoscale::training::downpour {

namespace {

/// Staler gradients are counted as this.
constexpr int64_t kMostStalenessCounted = 4096;

}  // namespace

Server::Server(const Rank& rank, const Snapshot& start)
    : rank_(rank),
      slice_(rank, rank.comm.rank()),
      now_{start.at, start.weights.slice(slice_.begin, slice_.end), start.staleness},
      clients_(rank.plan.workers),
      spread_(rank.task.initial().row_width > 0 ? slice_.end - slice_.begin : 0),
      present_(rank.plan.workers) {}

bool Server::poll() {
  bool moved = false;
  for (int worker = 0; worker < rank_.plan.workers; ++worker) {
    Client& client = clients_[worker];
    while (client.phase != Client::gone && mpi::all_done(client.requests)) {
      const bool answers = client.phase == Client::receiving;
      advance(rank_.plan.servers + worker, client);
      moved = true;
      if (answers) break;  // so that no worker has two turns before another has one
    }
  }
  return moved;
}

void Server::advance(int worker, Client& client) {
  using mpi::Request;
  const mpi::Comm& comm = rank_.comm;
  if (client.phase == Client::answered) {
    client.requests[0] = Request::receive(comm, worker, kHeaderTag, bytes_of(client.push));
    client.phase = Client::listening;
  } else if (client.push.leaves) {
    client.phase = Client::gone;
    --present_;
  } else if (client.phase == Client::listening) {
    const nn::Parameters& all = rank_.task.initial();
    client.rows.resize(client.push.rows + client.push.wanted_rows);
    client.values.resize(
        std::min(slice_.end - slice_.begin, all.table_at() + client.push.rows * all.row_width));
    client.requests = {
        Request::receive(comm, worker, kRowsTag, std::as_writable_bytes(std::span(client.rows))),
        Request::receive(comm, worker, kValuesTag, std::as_writable_bytes(std::span(client.values)))};
    client.phase = Client::receiving;
  } else {
    const StageTimer timer(rank_.times, "update");
    apply(client);
    client.reply = {now_.at.steps, closed_};
    slice_.touched(rank_, std::span(client.rows).last(client.push.wanted_rows))
        .gather(now_.weights.parameters, client.values);
    client.requests = {Request::send(comm, worker, kHeaderTag, bytes_of(client.reply)),
                       Request::send(comm, worker, kValuesTag, std::as_bytes(std::span(client.values)))};
    client.phase = Client::answered;
  }
}

void Server::apply(const Client& client) {
  const Plan& plan = rank_.plan;
  Position& at = now_.at;
  stop_wanted_ = stop_wanted_ || client.push.wants_stop;
  diverged_ = diverged_ || !std::isfinite(client.push.loss);
  if (closed_ || diverged_ || at.samples >= plan.total()) return;

  const int64_t staleness = at.steps - client.push.version;
  const auto bin = static_cast<std::size_t>(std::min(staleness, kMostStalenessCounted));
  now_.staleness.resize(std::max(now_.staleness.size(), bin + 1));
  ++now_.staleness[bin];
  at.drawn += plan.batch;
  if (staleness > plan.staleness) {
    ++at.dropped;
    return;
  }

  const Touched touched = slice_.touched(rank_, std::span(client.rows).first(client.push.rows));
  widened_.resize(plan.options.bf16_gradients ? touched.size() : 0);
  const auto* narrow = reinterpret_cast<const std::byte*>(client.values.data());
  for (float& value : widened_) {
    nn::Bf16 half{};
    std::memcpy(&half, std::exchange(narrow, narrow + sizeof half), sizeof half);
    value = nn::widen(half);
  }
  const std::vector<float>& packed = plan.options.bf16_gradients ? widened_ : client.values;
  if (!spread_.empty()) touched.scatter(packed, spread_);
  plan.optimiser.apply(rank_.task.initial().segments,
                       {at.steps + 1, plan.rate_at(at), slice_.begin, rank_.threads, &touched},
                       spread_.empty() ? packed : spread_, now_.weights);
  ++at.steps;
  at.samples += plan.batch;
  at.staleness += staleness;
  at.loss += client.push.loss;
}

}  // namespace oncoscale::training::downpour
