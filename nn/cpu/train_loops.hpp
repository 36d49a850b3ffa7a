#pragma once

#include "nn/train/kernels.hpp"

namespace oncoscale::nn {

/// Runs one of `parts` parts of a kernel, which different threads may run at once. The kernels that take the
/// time have vector loops. A SumChannels must have as many slices as there are parts.
void run_part(const TrainKernel& kernel, int part, int parts);

}  // namespace oncoscale::nn
