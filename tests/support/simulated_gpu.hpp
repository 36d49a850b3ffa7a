#pragma once

#include "nn/backend.hpp"

namespace oncoscale::test {

/// What a simulated GPU was asked to do.
struct GpuCounts {
  int fused_kernels = 0, convolutions = 0, recordings = 0;
};

/// The cuda back end, with the bodies of its kernels run on the processor. `counts` must outlive it.
std::unique_ptr<nn::Backend> make_simulated_gpu(nn::DenseNetwork dense, nn::Precision precision,
                                                GpuCounts& counts, int64_t shared_memory_bytes = 227 << 10);

}  // namespace oncoscale::test
