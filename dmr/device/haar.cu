#include <cuda_runtime_api.h>

#include <memory>
#include <stdexcept>
#include <string>

#include "dmr/device/haar.hpp"

namespace oncoscale::dmr {

namespace {

constexpr int kThreads = 256;

void check(cudaError_t status) {
  if (status != cudaSuccess)
    throw GpuError(std::string("CUDA failed: ") + cudaGetErrorString(status) + "; --device cpu avoids it");
}

struct Free {
  void operator()(void* memory) const { cudaFreeAsync(memory, cudaStreamPerThread); }
};

/// From the stream's pool, so that threads do not wait for each other.
template <class T>
std::unique_ptr<T, Free> allocate(std::size_t count) {
  void* memory = nullptr;
  check(cudaMallocAsync(&memory, count * sizeof(T), cudaStreamPerThread));
  return std::unique_ptr<T, Free>(static_cast<T*>(memory));
}

template <class T>
std::unique_ptr<T, Free> upload(const std::vector<T>& values) {
  auto memory = allocate<T>(values.size());
  check(cudaMemcpyAsync(memory.get(), values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice,
                        cudaStreamPerThread));
  return memory;
}

__global__ void transform(HaarKernel kernel, std::int64_t count) {
  const std::int64_t i = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) kernel(i);
}

}  // namespace

std::vector<Coefficient> haar_on_gpu(const SparseSignals& signals, int gpu) {
  std::vector<Coefficient> coefficients(signals.coefficients());
  if (coefficients.empty()) return coefficients;
  check(cudaSetDevice(gpu));
  const auto levels = upload(signals.levels);
  const auto starts = upload(signals.starts);
  const auto out = allocate<Coefficient>(coefficients.size());
  const auto blocks = static_cast<unsigned>((coefficients.size() + kThreads - 1) / kThreads);
  transform<<<blocks, kThreads, 0, cudaStreamPerThread>>>(
      {levels.get(), starts.get(), signals.samples, signals.scale, out.get()}, signals.coefficients());
  check(cudaGetLastError());
  check(cudaMemcpyAsync(coefficients.data(), out.get(), coefficients.size() * sizeof(Coefficient),
                        cudaMemcpyDeviceToHost, cudaStreamPerThread));
  check(cudaStreamSynchronize(cudaStreamPerThread));
  return coefficients;
}

}  // namespace oncoscale::dmr
