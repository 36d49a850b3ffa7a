#include "mpi/placement.hpp"

#include <unistd.h>

#include <algorithm>

#include "core/host.hpp"
#include "core/text.hpp"

namespace oncoscale::mpi {
namespace {

/// Of a value such as "16" or "16(x4)". Nodes that differ are listed with commas, and give 0.
int cores_from_slurm() {
  const std::string each = environment("SLURM_JOB_CPUS_PER_NODE");
  if (each.find(',') != std::string::npos) return 0;
  return static_cast<int>(parse_number(each.substr(0, each.find('('))).value_or(0));
}

}  // namespace

Bytes Placement::pack() const {
  return oncoscale::pack(host, node_rank, cores, idle_cores, bound_cores, share, by_srun);
}

Placement Placement::unpack(std::string_view bytes) {
  Unpacker fields(bytes);
  return {fields.get<std::string>(), fields.get<int>(),    fields.get<int>(), fields.get<int>(),
          fields.get<int>(),         fields.get<double>(), fields.get<bool>()};
}

Placement find_placement(const Comm& comm) {
  const Comm node = comm.node();
  const std::vector<int> mine = allowed_cores(0);
  const std::vector<int> launcher = allowed_cores(getppid());
  const std::vector<int> ranks_on = node.sum(mine);

  Placement placement{
      .host = host_name(),
      .node_rank = node.rank(),
      .bound_cores = usable_cores(),
      .share = 0,
      .by_srun = !environment("SLURM_STEP_NUM_TASKS").empty() && environment("OMPI_COMM_WORLD_SIZE").empty()};
  int used = 0;
  for (int core = 0; core < std::ssize(mine); ++core) {
    if (mine[core] != 0) placement.share += 1.0 / ranks_on[core];
    if (ranks_on[core] != 0) ++used;
    if (launcher[core] != 0 && ranks_on[core] == 0) ++placement.idle_cores;
  }
  // Slurm's launcher may see the cores of other jobs, or only those of this step.
  if (placement.by_srun) placement.idle_cores = std::max(0, cores_from_slurm() - used);
  placement.cores = std::max(1, static_cast<int>(placement.share + 1e-6));
  return placement;
}

}  // namespace oncoscale::mpi
