#pragma once

#include <array>

#include "training/downpour/protocol.hpp"

namespace oncoscale::training::downpour {

/// Holds one slice of the parameters, and applies each worker's gradient as it comes. It never waits for a
/// worker.
class Server {
 public:
  Server(const Rank& rank, const Snapshot& start);

  /// Moves every worker's exchange along. False if there was nothing to do.
  bool poll();
  /// Applies no more, and tells each worker to stop.
  void close() { closed_ = true; }

  /// With this server's slice of the weights.
  [[nodiscard]] const Snapshot& now() const { return now_; }
  [[nodiscard]] bool has_workers() const { return present_ > 0; }
  [[nodiscard]] bool stop_wanted() const { return stop_wanted_; }
  [[nodiscard]] bool diverged() const { return diverged_; }

 private:
  struct Client {
    enum { answered, listening, receiving, gone } phase = answered;
    Push push;
    Reply reply;
    std::vector<std::int32_t> rows;
    std::vector<float> values;  // its gradient, and then the parameters on their way back
    std::array<mpi::Request, 2> requests;
  };

  void advance(int worker, Client& client);
  void apply(const Client& client);

  const Rank& rank_;
  Slice slice_;
  Snapshot now_;
  std::vector<Client> clients_;
  std::vector<float> widened_, spread_;  // a gradient from bf16, and one put in its rows
  int present_;
  bool closed_ = false, stop_wanted_ = false, diverged_ = false;
};

}  // namespace oncoscale::training::downpour
