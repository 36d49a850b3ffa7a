#pragma once

#include <cuda_runtime_api.h>

#include "nn/cuda/fused.hpp"
#include "nn/cuda/kernels.hpp"
#include "nn/train/kernels.hpp"

namespace oncoscale::nn {

cudaError_t launch_kernel(const Kernel& kernel, cudaStream_t stream);
cudaError_t launch_kernel(const TrainKernel& kernel, cudaStream_t stream);

cudaError_t launch_kernel(const FusedKernel& kernel, cudaStream_t stream);

}  // namespace oncoscale::nn
