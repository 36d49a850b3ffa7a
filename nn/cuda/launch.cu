#include <algorithm>

#include "nn/cuda/launch.hpp"

namespace oncoscale::nn {
namespace {

constexpr int kThreads = 256;
constexpr std::int64_t kMaxBlocks = 1 << 16;

template <class Body>
__global__ void for_each_item(Body body, std::int64_t count) {
  const std::int64_t step = std::int64_t{gridDim.x} * blockDim.x;
  for (std::int64_t i = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x; i < count; i += step) body(i);
}

template <class Variant>
cudaError_t launch_any(const Variant& kernel, cudaStream_t stream) {
  std::visit(
      [&](const auto& body) {
        const auto blocks =
            static_cast<unsigned>(std::min(kMaxBlocks, (body.count() + kThreads - 1) / kThreads));
        for_each_item<<<blocks, kThreads, 0, stream>>>(body, body.count());
      },
      kernel);
  return cudaGetLastError();
}

}  // namespace

cudaError_t launch_kernel(const Kernel& kernel, cudaStream_t stream) {
  return launch_any(kernel, stream);
}

cudaError_t launch_kernel(const TrainKernel& kernel, cudaStream_t stream) {
  return launch_any(kernel, stream);
}

}  // namespace oncoscale::nn
