#pragma once

#include <mpi.h>

#include <span>
#include <utility>

#include "core/timer.hpp"
#include "mpi/comm.hpp"

namespace oncoscale::mpi {

/// Paces a loop that polls. It yields while a transfer is likely to be under way, and then sleeps for a
/// growing share of the time that it has waited.
class Backoff {
 public:
  void pause() const;
  /// Call it when something has happened.
  void reset() { waited_.restart(); }

 private:
  Stopwatch waited_;
};

/// One transfer straight from or into the caller's memory, which must stay until it is done. Tags start at
/// kFirstTag, clear of a Channel's. Main thread only.
class Request {
 public:
  static constexpr int kFirstTag = 2;

  /// One that is already done.
  Request() = default;
  Request(Request&& other) noexcept : handle_(std::exchange(other.handle_, MPI_REQUEST_NULL)) {}
  Request& operator=(Request&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Request() = default;

  static Request send(const Comm& comm, int to, int tag, std::span<const std::byte> bytes);
  static Request receive(const Comm& comm, int from, int tag, std::span<std::byte> bytes);
  /// Collective, in place.
  static Request sum(const Comm& comm, std::span<float> values);

  bool done();

 private:
  MPI_Request handle_ = MPI_REQUEST_NULL;
};

/// Moves every one of them along.
bool all_done(std::span<Request> requests);
void wait_for(std::span<Request> requests);

}  // namespace oncoscale::mpi
