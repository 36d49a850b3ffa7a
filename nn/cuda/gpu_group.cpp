#include "nn/cuda/gpu_group.hpp"

#include <dlfcn.h>

#include "nn/cuda/check.hpp"

namespace oncoscale::nn {

namespace {

/// The few entry points that are needed, whose signatures have stood since NCCL 2.0.
struct Nccl {
  struct UniqueId {
    std::array<char, 128> bytes;
  };
  static constexpr int kFloat32 = 7, kSum = 0;

  void* library = dlopen("libnccl.so.2", RTLD_NOW);
  int (*get_unique_id)(UniqueId*) = find<decltype(get_unique_id)>("ncclGetUniqueId");
  int (*init_rank)(void**, int, UniqueId, int) = find<decltype(init_rank)>("ncclCommInitRank");
  int (*all_reduce)(const void*, void*, std::size_t, int, int, void*,
                    cudaStream_t) = find<decltype(all_reduce)>("ncclAllReduce");
  int (*destroy)(void*) = find<decltype(destroy)>("ncclCommDestroy");
  int (*abort)(void*) = find<decltype(abort)>("ncclCommAbort");
  const char* (*describe)(int) = find<decltype(describe)>("ncclGetErrorString");

  template <class Function>
  [[nodiscard]] Function find(const char* name) const {
    return library == nullptr ? nullptr : reinterpret_cast<Function>(dlsym(library, name));
  }

  void require(int status) const {
    if (status != 0) fail("NCCL failed: {}; --strategy downpour avoids it", describe(status));
  }
};

const Nccl& nccl() {
  static const Nccl loaded;
  return loaded;
}

class NcclGroup : public GpuGroup {
 public:
  NcclGroup(const Bytes& group, int rank, int size, cudaStream_t compute)
      : compute_(compute),
        stream_(create<decltype(stream_)>(cudaStreamCreateWithFlags, cudaStreamNonBlocking)),
        event_(create<decltype(event_)>(cudaEventCreateWithFlags, cudaEventDisableTiming)) {
    nccl().require(nccl().init_rank(&communicator_, size, Unpacker(group).get<Nccl::UniqueId>(), rank));
  }
  // After an error the other ranks will not finish a sum that is under way, and destroying would wait for
  // them.
  ~NcclGroup() override { (std::uncaught_exceptions() > 0 ? nccl().abort : nccl().destroy)(communicator_); }
  NcclGroup(const NcclGroup&) = delete;
  NcclGroup& operator=(const NcclGroup&) = delete;

  void start_sum(float* values, int64_t count) override {
    order(compute_, stream_.get());
    nccl().require(
        nccl().all_reduce(values, values, count, Nccl::kFloat32, Nccl::kSum, communicator_, stream_.get()));
  }

  void join() override { order(stream_.get(), compute_); }

 private:
  void order(cudaStream_t first, cudaStream_t then) {
    check(cudaEventRecord(event_.get(), first));
    check(cudaStreamWaitEvent(then, event_.get(), 0));
  }

  cudaStream_t compute_;
  Owned<cudaStream_t, cudaStreamDestroy> stream_;
  Owned<cudaEvent_t, cudaEventDestroy> event_;
  void* communicator_ = nullptr;
};

}  // namespace

bool has_nccl() {
  return nccl().library != nullptr;
}

Bytes new_gpu_group() {
  Nccl::UniqueId id{};
  nccl().require(nccl().get_unique_id(&id));
  return pack(id);
}

std::unique_ptr<GpuGroup> join_nccl_group(const Bytes& group, int rank, int size, cudaStream_t compute) {
  return std::make_unique<NcclGroup>(group, rank, size, compute);
}

}  // namespace oncoscale::nn
