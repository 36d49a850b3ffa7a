#include "mpi/placement.hpp"

#include <unistd.h>

#include <algorithm>

#include "core/host.hpp"

namespace oncoscale::mpi {

Placement find_placement(const Comm& comm) {
  const Comm node = comm.node();
  const std::vector<int> mine = allowed_cores(0);
  const std::vector<int> launcher = allowed_cores(getppid());
  const std::vector<int> ranks_on = node.sum(mine);

  Placement placement{.host = host_name(), .node_rank = node.rank()};
  double share = 0;
  for (int core = 0; core < std::ssize(mine); ++core) {
    if (mine[core] != 0) share += 1.0 / ranks_on[core];
    if (launcher[core] != 0 && ranks_on[core] == 0) ++placement.idle_cores;
  }
  placement.cores = std::max(1, static_cast<int>(share + 1e-6));
  return placement;
}

}  // namespace oncoscale::mpi
