#include "mpi/placement.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace oncoscale::mpi {
namespace {

constexpr int kMaxCores = 8 * CPU_SETSIZE;

/// 1 for each core that the process may run on.
std::vector<int> allowed_cores(pid_t process) {
  std::array<cpu_set_t, kMaxCores / CPU_SETSIZE> mask{};
  std::vector<int> allowed(kMaxCores);
  if (sched_getaffinity(process, sizeof mask, mask.data()) != 0) return allowed;
  for (int core = 0; core < kMaxCores; ++core)
    allowed[core] = CPU_ISSET_S(core, sizeof mask, mask.data()) ? 1 : 0;
  return allowed;
}

}  // namespace

Placement find_placement(const Comm& comm) {
  const Comm node = comm.node();
  const std::vector<int> mine = allowed_cores(0);
  const std::vector<int> launcher = allowed_cores(getppid());
  const std::vector<int> ranks_on = node.sum(mine);

  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  Placement placement{.host = host.data(), .node_rank = node.rank()};
  double share = 0;
  for (int core = 0; core < kMaxCores; ++core) {
    if (mine[core] != 0) share += 1.0 / ranks_on[core];
    if (launcher[core] != 0 && ranks_on[core] == 0) ++placement.idle_cores;
  }
  placement.cores = std::max(1, static_cast<int>(share + 1e-6));
  return placement;
}

}  // namespace oncoscale::mpi
