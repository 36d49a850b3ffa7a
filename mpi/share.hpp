#pragma once

#include "mpi/work_queue.hpp"

namespace oncoscale::mpi {

/// Does one item. It may give up, with nothing, once `stopped` says so.
using SharedStep =
    std::function<std::optional<Bytes>(std::int64_t item, const std::function<bool()>& stopped)>;

/// Collective. Shares `count` items among the threads of all ranks, and gives rank 0 their results in order.
/// Empty after a stop request. The first error ends it on every rank.
std::optional<std::vector<Bytes>> share(const Comm& comm, MainThread& main, int threads, std::int64_t count,
                                        const std::string& unit_name, const SharedStep& step);

}  // namespace oncoscale::mpi
