#include <map>
#include <tuple>

#include "nn/cuda/convolution.hpp"
#include "nn/cuda/launch.hpp"

namespace oncoscale::nn {
namespace {

Buffer allocate_on_gpu(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes));
  return {static_cast<std::byte*>(memory), cudaFree};
}

class GpuStream : public Stream {
 public:
  GpuStream()
      : stream_(create<decltype(stream_)>(cudaStreamCreateWithFlags, cudaStreamNonBlocking)),
        done_(create<decltype(done_)>(cudaEventCreateWithFlags,
                                      cudaEventBlockingSync | cudaEventDisableTiming)) {}

  void copy(void* to, const void* from, std::size_t bytes) override {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_.get()));
  }

  void launch(const Kernel& kernel) override { check(launch_kernel(kernel, stream_.get())); }

  void convolve(const ConvolutionCall& call) override {
    if (!cudnn_) {
      cudnn_ = create<decltype(cudnn_)>(cudnnCreate);
      check(cudnnSetStream(cudnn_.get(), stream_.get()));
    }
    const CudnnConvolution& convolution =
        convolutions_.try_emplace({call.weights, call.in.height, call.in.width}, cudnn_.get(), call)
            .first->second;
    if (convolution.workspace_bytes() > workspace_bytes_) {
      wait();  // earlier convolutions may still be using the old one
      workspace_ = allocate_on_gpu(convolution.workspace_bytes());
      workspace_bytes_ = convolution.workspace_bytes();
    }
    convolution.run(cudnn_.get(), call, workspace_.get());
  }

  void wait() override {
    check(cudaEventRecord(done_.get(), stream_.get()));
    check(cudaEventSynchronize(done_.get()));
  }

 private:
  Owned<cudaStream_t, cudaStreamDestroy> stream_;
  Owned<cudaEvent_t, cudaEventDestroy> done_;
  Owned<cudnnHandle_t, cudnnDestroy> cudnn_;
  std::map<std::tuple<const void*, int64_t, int64_t>, CudnnConvolution>
      convolutions_;  // by layer and input size
  Buffer workspace_;
  std::size_t workspace_bytes_ = 0;
};

/// The current device is a setting of each thread, so every entry point selects it.
class Gpu : public Device {
 public:
  explicit Gpu(int index) : index_(index) {}

  Buffer allocate(std::size_t bytes) override {
    check(cudaSetDevice(index_));
    return allocate_on_gpu(bytes);
  }

  Buffer allocate_pinned(std::size_t bytes) override {
    check(cudaSetDevice(index_));
    void* memory = nullptr;
    check(cudaMallocHost(&memory, bytes));
    return {static_cast<std::byte*>(memory), [index = index_](std::byte* pinned) {
              cudaSetDevice(index);
              cudaFreeHost(pinned);
            }};
  }

  std::unique_ptr<Stream> make_stream() override {
    check(cudaSetDevice(index_));
    return std::make_unique<GpuStream>();
  }

 private:
  int index_;
};

}  // namespace

Gpus find_gpus() {
  int visible = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&visible); status != cudaSuccess || visible == 0) {
    return {.why_none = fmt::format("CUDA finds no GPU ({})", cudaGetErrorString(status))};
  }
  Gpus gpus{.count = visible, .have_bf16 = true};
  for (int gpu = 0; gpu < visible; ++gpu) {
    int major = 0;
    int minor = 0;
    check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, gpu));
    check(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, gpu));
    if (10 * major + minor < 75) {
      return {.why_none =
                  fmt::format("GPU {} has compute capability {}.{}, and 7.5 is needed", gpu, major, minor)};
    }
    gpus.have_bf16 = gpus.have_bf16 && major >= 8;
  }
  return gpus;
}

std::unique_ptr<Backend> make_cuda_backend(DenseNetwork dense, Precision precision, int gpu) {
  const Gpus gpus = find_gpus();
  if (gpus.count == 0) fail("{}", gpus.why_none);
  if (precision == Precision::bf16 && !gpus.have_bf16)
    fail("this GPU has no bf16 arithmetic; use --precision fp32");
  return make_device_backend(std::move(dense), precision, std::make_unique<Gpu>(gpu));
}

}  // namespace oncoscale::nn
