#include <fmt/ranges.h>

#include <bit>
#include <map>
#include <mutex>
#include <tuple>

#include "nn/cuda/convolution.hpp"
#include "nn/cuda/gpu_group.hpp"
#include "nn/cuda/launch.hpp"

namespace oncoscale::nn {
namespace {

/// Allocating, freeing, and cuDNN's starting and stopping can wait for the whole device, which is an error
/// while any stream is being recorded.
std::recursive_mutex& recording_mutex() {
  static std::recursive_mutex mutex;
  return mutex;
}

template <auto Free>
Buffer allocate_with(cudaError_t (*allocate)(void**, std::size_t), std::size_t bytes, int gpu) {
  const std::lock_guard lock(recording_mutex());
  check(cudaSetDevice(gpu));
  void* memory = nullptr;
  check(allocate(&memory, bytes));
  return {static_cast<std::byte*>(memory), [gpu](std::byte* allocated) {
            const std::lock_guard freeing(recording_mutex());
            cudaSetDevice(gpu);
            Free(allocated);
          }};
}

class GpuStream : public Stream {
 public:
  explicit GpuStream(int gpu)
      : gpu_(gpu),
        stream_(create<decltype(stream_)>(cudaStreamCreateWithFlags, cudaStreamNonBlocking)),
        done_(create<decltype(done_)>(cudaEventCreateWithFlags,
                                      cudaEventBlockingSync | cudaEventDisableTiming)) {}

  ~GpuStream() override {
    const std::lock_guard lock(recording_mutex());
    cudnn_.reset();
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_.get()));
  }

  void launch(const Kernel& kernel) override { check(launch_kernel(kernel, stream_.get())); }

  void launch(const FusedKernel& kernel) override { check(launch_kernel(kernel, stream_.get())); }

  void convolve(const ConvolutionCall& call) override {
    const std::lock_guard lock(recording_mutex());  // only until a size of tile has been recorded
    if (!cudnn_) {
      cudnn_ = create<decltype(cudnn_)>(ONCOSCALE_CUDNN(cudnnCreate));
      check(ONCOSCALE_CUDNN(cudnnSetStream)(cudnn_.get(), stream_.get()));
    }
    const CudnnConvolution& convolution =
        convolutions_.try_emplace({call.weights, call.in.height, call.in.width}, cudnn_.get(), call)
            .first->second;
    if (workspaces_.empty() || convolution.workspace_bytes() > workspace_bytes_) {
      workspace_bytes_ = std::bit_ceil(convolution.workspace_bytes());
      workspaces_.push_back(allocate_with<cudaFree>(cudaMalloc, workspace_bytes_, gpu_));
    }
    convolution.run(cudnn_.get(), call, workspaces_.back().get());
  }

  std::function<void()> record(const std::function<void()>& enqueue) override {
    const std::lock_guard lock(recording_mutex());
    check(cudaStreamBeginCapture(stream_.get(), cudaStreamCaptureModeThreadLocal));
    cudaGraph_t captured = nullptr;
    try {
      enqueue();
    } catch (...) {
      cudaStreamEndCapture(stream_.get(), &captured);
      throw;
    }
    check(cudaStreamEndCapture(stream_.get(), &captured));
    const Owned<cudaGraph_t, cudaGraphDestroy> graph(captured);
    const std::shared_ptr ready = create<Owned<cudaGraphExec_t, cudaGraphExecDestroy>>(
        cudaGraphInstantiateWithFlags, graph.get(), 0ULL);
    return [ready, this] { check(cudaGraphLaunch(ready.get(), stream_.get())); };
  }

  void wait() override {
    check(cudaEventRecord(done_.get(), stream_.get()));
    check(cudaEventSynchronize(done_.get()));
  }

 private:
  int gpu_;
  Owned<cudaStream_t, cudaStreamDestroy> stream_;
  Owned<cudaEvent_t, cudaEventDestroy> done_;
  Owned<cudnnHandle_t, ONCOSCALE_CUDNN(cudnnDestroy)> cudnn_;
  std::map<std::tuple<const void*, int64_t, int64_t>, CudnnConvolution>
      convolutions_;  // by layer and input size
  std::vector<Buffer>
      workspaces_;  // recordings still use the earlier ones, which are each under half of the next
  std::size_t workspace_bytes_ = 0;
};

/// The current device is a setting of each thread, so every entry point selects it.
class Gpu : public Device {
 public:
  explicit Gpu(int index) : index_(index) {}

  Buffer allocate(std::size_t bytes) override { return allocate_with<cudaFree>(cudaMalloc, bytes, index_); }
  Buffer allocate_pinned(std::size_t bytes) override {
    return allocate_with<cudaFreeHost>(cudaMallocHost, bytes, index_);
  }

  [[nodiscard]] int64_t shared_memory_bytes() const override {
    int bytes = 0;
    check(cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, index_));
    return bytes;
  }

  std::unique_ptr<Stream> make_stream() override {
    check(cudaSetDevice(index_));
    return std::make_unique<GpuStream>(index_);
  }

 private:
  int index_;
};

std::string version_text(int cuda) {
  return fmt::format("{}.{}", cuda / 1000, cuda / 10 % 100);
}

std::string why_no_gpu(cudaError_t status) {
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (driver == 0)
    return "CUDA finds no NVIDIA driver; ask for a GPU node, or give a container --nv or --gpus";
  if (status == cudaErrorInsufficientDriver)
    return fmt::format(
        "the NVIDIA driver is for CUDA {}, and this build needs {}; rebuild with the cluster's CUDA",
        version_text(driver), version_text(CUDART_VERSION));
  return fmt::format("CUDA finds no GPU ({}); ask the queue for one, and check CUDA_VISIBLE_DEVICES",
                     cudaGetErrorString(status));
}

}  // namespace

std::vector<std::string> gpu_libraries() {
  return {"CUDA " + version_text(CUDART_VERSION),
          has_cudnn() ? fmt::format("cuDNN {}.{}", ONCOSCALE_CUDNN(cudnnGetVersion)() / 10'000,
                                    ONCOSCALE_CUDNN(cudnnGetVersion)() / 100 % 100)
                      : "cuDNN is not found",
          has_nccl() ? "NCCL is found" : "NCCL is not found, so gradients are summed through MPI"};
}

bool built_with_cuda() {
  return true;
}

Gpus find_gpus() {
  int visible = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&visible); status != cudaSuccess || visible == 0)
    return {.why_none = why_no_gpu(status)};
  if (!has_cudnn())
    return {.why_none = fmt::format("cuDNN {} is not found; put its folder on LD_LIBRARY_PATH", CUDNN_MAJOR)};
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
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, gpu));
    gpus.memory.push_back(static_cast<std::int64_t>(properties.totalGlobalMem));
    gpus.names.emplace_back(properties.name);
    gpus.ids.push_back(
        fmt::format("{:02x}", fmt::join(std::bit_cast<std::array<unsigned char, 16>>(properties.uuid), "")));
  }
  return gpus;
}

std::unique_ptr<Backend> make_cuda_backend(DenseNetwork dense, Precision precision, int gpu, bool fuse) {
  const Gpus gpus = find_gpus();
  if (gpus.count == 0) fail("{}", gpus.why_none);
  if (precision == Precision::bf16 && !gpus.have_bf16)
    fail("this GPU has no bf16 arithmetic; use --precision fp32");
  return make_device_backend(std::move(dense), precision, std::make_unique<Gpu>(gpu), fuse);
}

}  // namespace oncoscale::nn
