#pragma once

#include "mpi/comm.hpp"

namespace oncoscale::mpi {

/// Each rank of a group tells all the others something of one size, and none waits. It must live until it
/// is done. Main thread only.
class Round {
 public:
  Round(const Comm& comm, Bytes mine);
  Round(const Round&) = delete;
  Round& operator=(const Round&) = delete;

  bool done();
  /// Once it is done: what each said, end to end in order of rank.
  [[nodiscard]] std::string_view all() const { return all_; }

 private:
  Bytes mine_, all_;
  MPI_Request request_ = MPI_REQUEST_NULL;
};

}  // namespace oncoscale::mpi
