#pragma once

#include <span>

#include "mpi/request.hpp"
#include "training/strategy.hpp"

namespace oncoscale::training::downpour {

// After each batch a worker sends every server a Push, a list of rows, and that server's slice of the
// gradient. Each server answers at once with a Reply and its slice of the parameters. Of a table, only the
// rows of this batch go up, and only those of the next come down. A worker's last message is a Push that
// leaves.

constexpr int kHeaderTag = mpi::Request::kFirstTag, kValuesTag = kHeaderTag + 1, kRowsTag = kHeaderTag + 2;

struct Push {
  int64_t version = 0;  ///< of the parameters that the gradient is for
  double loss = 0;
  int64_t rows = 0, wanted_rows = 0;
  bool wants_stop = false;  ///< the worker got a signal
  bool leaves = false;
};

struct Reply {
  int64_t version = 0;  ///< the steps that the server has applied
  bool stop = false;    ///< from rank 0 only
};

/// A server's parameters.
struct Slice {
  Slice(const Rank& rank, int64_t server)
      : begin(std::ssize(rank.task.initial().values) * server / rank.plan.servers),
        end(std::ssize(rank.task.initial().values) * (server + 1) / rank.plan.servers) {}

  template <class T>
  [[nodiscard]] std::span<T> of(std::vector<T>& all) const {
    return std::span(all).subspan(begin, end - begin);
  }

  [[nodiscard]] Touched touched(const Rank& rank, std::span<const std::int32_t> rows) const {
    return {rank.task.initial(), rows, {begin, end}};
  }

  int64_t begin, end;
};

template <class T>
std::span<std::byte> bytes_of(T& header) {
  return std::as_writable_bytes(std::span(&header, 1));
}

void work(Rank& rank, Stepper& stepper, Snapshot start);

}  // namespace oncoscale::training::downpour
