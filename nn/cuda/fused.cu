// The threads and tensor cores that FusedKernel runs on.

#include <mma.h>

#include "nn/cuda/launch.hpp"

namespace oncoscale::nn {

namespace {

namespace wmma = nvcuda::wmma;
using Fused = FusedKernel;
constexpr int kSide = Fused::kSide;
constexpr int kThreads = Fused::kWarps * Fused::kLanes;

struct BlockTeam {
  /// A layer's weights, in the registers of a warp.
  class Filter {
   public:
    __device__ explicit Filter(const Fused::Layer& layer) : taps_(layer.taps) {
      wmma::load_matrix_sync(bias_, layer.bias, kSide, wmma::mem_row_major);
#pragma unroll
      for (int tap = 0; tap < Fused::kMaxTaps; ++tap) {
        if (tap < taps_)
          wmma::load_matrix_sync(
              weights_[tap], reinterpret_cast<const __half*>(layer.weights + tap * Fused::kMatrix), kSide);
      }
    }

    template <class Operand>
    __device__ void apply(Operand operand, float* sums) const {
      auto sum = bias_;
#pragma unroll
      for (int tap = 0; tap < Fused::kMaxTaps; ++tap) {
        if (tap < taps_) {
          wmma::fragment<wmma::matrix_a, kSide, kSide, kSide, __half, wmma::row_major> pixels;
          wmma::load_matrix_sync(pixels, reinterpret_cast<const __half*>(operand(tap)), kSide);
          wmma::mma_sync(sum, pixels, weights_[tap], sum);
        }
      }
      __syncwarp();  // the sums may overwrite the operands
      wmma::store_matrix_sync(sums, sum, kSide, wmma::mem_row_major);
      __syncwarp();
    }

   private:
    int taps_;
    wmma::fragment<wmma::accumulator, kSide, kSide, kSide, float> bias_;
    wmma::fragment<wmma::matrix_b, kSide, kSide, kSide, __half, wmma::row_major> weights_[Fused::kMaxTaps];
  };

  template <class Body>
  __device__ void each_warp(int count, Body body) const {
    const int warp = static_cast<int>(threadIdx.x) / Fused::kLanes;
    for (int i = warp; i < count; i += Fused::kWarps) body(warp, i);
    __syncthreads();
  }

  template <class Body>
  __device__ void each_lane(Body body) const {
    body(static_cast<int>(threadIdx.x) % Fused::kLanes);
    __syncwarp();
  }
};

__global__ void __launch_bounds__(kThreads) run_fused(const __grid_constant__ Fused kernel) {
  extern __shared__ __align__(128) unsigned char shared[];
  kernel.run(BlockTeam{}, static_cast<int>(blockIdx.x), shared);
}

}  // namespace

cudaError_t launch_kernel(const FusedKernel& kernel, cudaStream_t stream) {
  const cudaError_t allowed =
      cudaFuncSetAttribute(run_fused, cudaFuncAttributeMaxDynamicSharedMemorySize, kernel.shared_bytes());
  if (allowed != cudaSuccess) return allowed;
  run_fused<<<kernel.blocks(), kThreads, kernel.shared_bytes(), stream>>>(kernel);
  return cudaGetLastError();
}

}  // namespace oncoscale::nn
