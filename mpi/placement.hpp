#pragma once

#include <string>

#include "mpi/comm.hpp"

namespace oncoscale::mpi {

/// Where a rank runs, and what is its own there.
struct Placement {
  std::string host;
  int node_rank = 0;
  int cores = 1;        ///< this rank's share of its affinity mask
  int idle_cores = 0;   ///< cores that binding keeps from every rank on the node
  int bound_cores = 1;  ///< all those in its mask
  double share = 1;     ///< `cores` before rounding: under 1 where ranks outnumber cores
  bool by_srun = false;

  [[nodiscard]] Bytes pack() const;
  static Placement unpack(std::string_view bytes);

  /// One GPU a rank, in turn. A launcher that shows each rank only its own GPU gives 0 everywhere.
  [[nodiscard]] int gpu(int visible_gpus) const { return node_rank % visible_gpus; }
};

/// Collective.
Placement find_placement(const Comm& comm);

}  // namespace oncoscale::mpi
