#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <type_traits>

#include "core/error.hpp"
#include "nn/cuda/cudnn.hpp"

namespace oncoscale::nn {

inline void check(cudaError_t status) {
  if (status == cudaErrorMemoryAllocation)
    fail("the GPU is out of memory; use a smaller --tile or --batch, or one rank a GPU");
  if (status != cudaSuccess) fail("CUDA failed: {}", cudaGetErrorString(status));
}

inline void check(cudnnStatus_t status) {
  if (status != CUDNN_STATUS_SUCCESS)
    fail("cuDNN failed: {}; --device cpu avoids it", ONCOSCALE_CUDNN(cudnnGetErrorString)(status));
}

template <auto Destroy>
struct Destroyer {
  void operator()(auto* handle) const { Destroy(handle); }
};

/// The owner of a CUDA or cuDNN handle.
template <class Handle, auto Destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Destroy>>;

template <class Owner, class Create, class... Args>
Owner create(Create function, Args... args) {
  typename Owner::pointer handle = nullptr;
  check(function(&handle, args...));
  return Owner(handle);
}

}  // namespace oncoscale::nn
