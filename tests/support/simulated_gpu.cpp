#include "tests/support/simulated_gpu.hpp"

#include <gtest/gtest.h>

#include <cstring>
#include <utility>

#include "nn/cuda/device.hpp"

namespace oncoscale::test {
namespace {

using Fused = nn::FusedKernel;

/// Warps and lanes take turns, last first, and a loop stands in for the tensor cores.
struct SimulatedTeam {
  struct Filter {
    const Fused::Layer& layer;

    explicit Filter(const Fused::Layer& given) : layer(given) {}

    template <class Operand>
    void apply(Operand operand, float* sums) const {
      std::array<float, Fused::kMatrix> result{};
      std::copy_n(layer.bias, Fused::kMatrix, result.begin());
      for (int tap = 0; tap < layer.taps; ++tap) {
        ASSERT_EQ(reinterpret_cast<std::uintptr_t>(operand(tap)) % 32, 0)
            << "tensor cores need this alignment";
        std::array<float, Fused::kMatrix> pixels{};
        std::array<float, Fused::kMatrix> weights{};
        for (int i = 0; i < Fused::kMatrix; ++i) {
          pixels[i] = nn::widen(operand(tap)[i]);
          weights[i] = nn::widen(layer.weights[tap * Fused::kMatrix + i]);
        }
        for (int i = 0; i < Fused::kMatrix; ++i) {
          for (int k = 0; k < Fused::kSide; ++k)
            result[i] += pixels[i - i % Fused::kSide + k] * weights[k * Fused::kSide + i % Fused::kSide];
        }
      }
      std::memcpy(sums, result.data(), sizeof result);
    }
  };

  template <class Body>
  void each_warp(int count, Body body) const {
    for (int i = count; i-- > 0;) body(i % Fused::kWarps, i);
  }

  template <class Body>
  void each_lane(Body body) const {
    for (int lane = Fused::kLanes; lane-- > 0;) body(lane);
  }
};

/// Filled with NaN, so that using what was never written shows.
nn::Buffer poisoned(std::size_t bytes) {
  nn::Buffer buffer = nn::allocate_aligned(bytes);
  std::memset(buffer.get(), 0xff, bytes);
  return buffer;
}

void convolve_plainly(const nn::ConvolutionCall& call) {
  const nn::DeviceTensor weights{const_cast<void*>(call.weights), 0, 0, 0, call.in.element};
  const auto& [y, x] = call.window;
  const int64_t inputs = call.in.channels / call.groups;
  const int64_t each = inputs * y.count * x.count;
  for (int64_t i = 0; i < call.out.size(); ++i) {
    const auto at = call.out.index(i);
    float sum = 0;
    for (int64_t k = 0; k < each; ++k) {
      sum += weights.get(at.c * each + k) *
             call.in.at(at.y * y.stride + k / inputs / x.count * y.dilation,
                        at.x * x.stride + k / inputs % x.count * x.dilation,
                        at.c / (call.out.channels / call.groups) * inputs + k % inputs);
    }
    call.out.set(i, sum);
  }
}

class SimulatedDevice : public nn::Device {
 public:
  SimulatedDevice(GpuCounts& given, int64_t shared_bytes) : counts(given), shared_bytes_(shared_bytes) {}

  nn::Buffer allocate(std::size_t bytes) override {
    EXPECT_FALSE(recording);
    return poisoned(bytes);
  }
  nn::Buffer allocate_pinned(std::size_t bytes) override {
    EXPECT_FALSE(recording);
    return poisoned(bytes);
  }
  std::unique_ptr<nn::Stream> make_stream() override;
  [[nodiscard]] int64_t shared_memory_bytes() const override { return shared_bytes_; }

  GpuCounts& counts;
  bool recording = false;

 private:
  int64_t shared_bytes_;
};

/// Like a GPU's, it runs nothing until it is waited for.
class SimulatedStream : public nn::Stream {
 public:
  explicit SimulatedStream(SimulatedDevice& device) : device_(device) {}

  void copy(void* to, const void* from, std::size_t bytes) override {
    queued_.emplace_back([=] { std::memcpy(to, from, bytes); });
  }

  void launch(const nn::Kernel& kernel) override {
    queued_.emplace_back([=] {
      std::visit(
          [](const auto& body) {
            for (int64_t i = body.count(); i-- > 0;) body(i);
          },
          kernel);
    });
  }

  void launch(const Fused& kernel) override {
    ASSERT_LE(kernel.shared_bytes(), device_.shared_memory_bytes());
    ++device_.counts.fused_kernels;
    queued_.emplace_back([=] {
      for (int block = 0; block < kernel.blocks(); ++block)
        kernel.run(SimulatedTeam{}, block,
                   reinterpret_cast<unsigned char*>(poisoned(kernel.shared_bytes()).get()));
    });
  }

  void convolve(const nn::ConvolutionCall& call) override {
    ASSERT_EQ(call.in.element, call.out.element) << "cuDNN takes one element type";
    ++device_.counts.convolutions;
    queued_.emplace_back([=] { convolve_plainly(call); });
  }

  std::function<void()> record(const std::function<void()>& enqueue) override {
    ++device_.counts.recordings;
    Queue earlier = std::exchange(queued_, {});
    device_.recording = true;
    enqueue();
    device_.recording = false;
    return [this, recorded = std::exchange(queued_, std::move(earlier))] {
      queued_.insert(queued_.end(), recorded.begin(), recorded.end());
    };
  }

  void wait() override {
    EXPECT_FALSE(device_.recording);
    for (const auto& work : std::exchange(queued_, {})) work();
  }

 private:
  using Queue = std::vector<std::function<void()>>;
  SimulatedDevice& device_;
  Queue queued_;
};

std::unique_ptr<nn::Stream> SimulatedDevice::make_stream() {
  return std::make_unique<SimulatedStream>(*this);
}

}  // namespace

std::unique_ptr<nn::Backend> make_simulated_gpu(nn::DenseNetwork dense, nn::Precision precision,
                                                GpuCounts& counts, int64_t shared_memory_bytes) {
  return nn::make_device_backend(std::move(dense), precision,
                                 std::make_unique<SimulatedDevice>(counts, shared_memory_bytes));
}

}  // namespace oncoscale::test
