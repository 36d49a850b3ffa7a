#pragma once

#include <atomic>

#include "mpi/comm.hpp"

namespace oncoscale::mpi {

/// A number that the threads of all ranks on a node share. Making and destroying it are collective.
class NodeCounter {
 public:
  explicit NodeCounter(const Comm& node);
  ~NodeCounter();
  NodeCounter(const NodeCounter&) = delete;
  NodeCounter& operator=(const NodeCounter&) = delete;

  /// It starts at zero.
  [[nodiscard]] std::atomic_ref<std::int64_t> value() const { return std::atomic_ref(*value_); }

 private:
  MPI_Win window_ = MPI_WIN_NULL;
  std::int64_t alone_ = 0;
  std::int64_t* value_ = &alone_;
};

}  // namespace oncoscale::mpi
