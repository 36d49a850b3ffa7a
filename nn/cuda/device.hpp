#pragma once

// All that the CUDA engine asks of a GPU. The tests stand a simulated device in for it.

#include "nn/backend.hpp"
#include "nn/cuda/fused.hpp"
#include "nn/cuda/kernels.hpp"

namespace oncoscale::nn {

/// A convolution with no bias or activation. Its input, weights and output have one element type.
struct ConvolutionCall {
  DeviceTensor in, out;
  const void* weights = nullptr;  // laid out as Conv::weights
  Window window;
  int groups = 1;
};

/// Work that runs in order, after the calls return, and alongside that of other streams. For one thread.
class Stream {
 public:
  virtual ~Stream() = default;

  /// Between host and device memory, either way.
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  virtual void launch(const Kernel& kernel) = 0;
  virtual void convolve(const ConvolutionCall& call) = 0;
  virtual void launch(const FusedKernel& kernel) = 0;
  /// Calls `enqueue`, which may not allocate or wait, but runs nothing. The result queues the same work in
  /// one call.
  virtual std::function<void()> record(const std::function<void()>& enqueue) = 0;
  /// Sleeps until all of it is done.
  virtual void wait() = 0;
};

/// Thread-safe.
class Device {
 public:
  virtual ~Device() = default;

  virtual Buffer allocate(std::size_t bytes) = 0;
  /// Host memory that kernels can write to as well.
  virtual Buffer allocate_pinned(std::size_t bytes) = 0;
  virtual std::unique_ptr<Stream> make_stream() = 0;
  /// The most that one block of threads may have.
  [[nodiscard]] virtual int64_t shared_memory_bytes() const = 0;
};

std::unique_ptr<Backend> make_device_backend(DenseNetwork dense, Precision precision,
                                             std::unique_ptr<Device> device, bool fuse = true);

}  // namespace oncoscale::nn
