#include "nn/backend.hpp"

#include <cstring>

#include "detection/detector.hpp"
#include "nn/cuda/device.hpp"
#include "tests/support/random_classifier.hpp"
#include "tests/support/slides.hpp"

namespace oncoscale::test {
namespace {

using nn::Precision;

/// Runs the GPU's kernel bodies on the processor. Like a GPU, it runs nothing until it is waited for.
class SimulatedStream : public nn::Stream {
 public:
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

  void convolve(const nn::ConvolutionCall& call) override {
    ASSERT_EQ(call.in.narrow, call.out.narrow) << "cuDNN takes one element type";
    queued_.emplace_back([=] {
      const nn::DeviceTensor weights{const_cast<void*>(call.weights), 0, 0, 0, call.in.narrow};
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
    });
  }

  void wait() override {
    for (const auto& work : std::exchange(queued_, {})) work();
  }

 private:
  std::vector<std::function<void()>> queued_;
};

class SimulatedDevice : public nn::Device {
 public:
  /// Filled with NaN, so that reading what was never written shows.
  nn::Buffer allocate(std::size_t bytes) override {
    nn::Buffer buffer = nn::allocate_aligned(bytes);
    std::memset(buffer.get(), 0xff, bytes);
    return buffer;
  }
  nn::Buffer allocate_pinned(std::size_t bytes) override { return allocate(bytes); }
  std::unique_ptr<nn::Stream> make_stream() override { return std::make_unique<SimulatedStream>(); }
};

auto on_cpu(Precision precision) {
  return [=](nn::DenseNetwork dense) { return nn::make_cpu_backend(std::move(dense), precision); };
}

auto on_simulated_gpu(Precision precision) {
  return [=](nn::DenseNetwork dense) {
    return nn::make_device_backend(std::move(dense), precision, std::make_unique<SimulatedDevice>());
  };
}

TEST(SparseKernels, ReferenceMatchesPatchByPatch) {
  for (unsigned seed = 0; seed < 100; ++seed)
    EXPECT_LT(error_against_patches(seed, nn::make_reference_backend), 1e-4) << seed;
}

TEST(SparseKernels, CpuMatchesPatchByPatch) {
  for (unsigned seed = 0; seed < 200; ++seed)
    EXPECT_LT(error_against_patches(seed, on_cpu(Precision::fp32)), 1e-4) << seed;
}

TEST(SparseKernels, CpuInBf16IsClose) {
  if (!nn::cpu_can_run_bf16()) GTEST_SKIP() << "this processor has no bf16";
  for (unsigned seed = 0; seed < 100; ++seed)
    EXPECT_LT(error_against_patches(seed, on_cpu(Precision::bf16)), 0.03) << seed;
}

TEST(SparseKernels, SimulatedGpuMatchesPatchByPatch) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    EXPECT_LT(error_against_patches(seed, on_simulated_gpu(Precision::fp32)), 1e-4) << seed;
    EXPECT_LT(error_against_patches(seed, on_simulated_gpu(Precision::bf16)), 0.03) << seed;
  }
}

TEST(SparseKernels, BuiltInModelsMatchTheReference) {
  for (const char* name : {"nuclei", "lenet"}) {
    const nn::DenseNetwork dense = detection::load_detector({name}).dense;
    const Size map{45, 37};
    const io::Image image = tissue_image(dense.input_size(map));
    const auto run = [&](const std::unique_ptr<nn::Backend>& backend) {
      std::vector<float> values(map.area());
      backend->make_engine()->run(image.rgb.data(), map, values.data());
      return values;
    };
    const std::vector<float> wanted = run(nn::make_reference_backend(dense));
    EXPECT_GT(std::ranges::max(wanted), 0.3) << "the image should hold a nucleus";
    EXPECT_THAT(run(on_cpu(Precision::fp32)(dense)), testing::Pointwise(testing::FloatNear(1e-4F), wanted))
        << name;
    if (!nn::cpu_can_run_bf16()) continue;
    EXPECT_THAT(run(on_cpu(Precision::bf16)(dense)), testing::Pointwise(testing::FloatNear(0.05F), wanted))
        << name;
  }
}

TEST(Bf16, RoundsToNearestAndTiesToEven) {
  const auto rounded = [](float value) { return nn::widen(nn::to_bf16(value)); };
  EXPECT_EQ(rounded(257), 256);
  EXPECT_EQ(rounded(259), 260);
  EXPECT_EQ(rounded(-257.5F), -258);
  EXPECT_TRUE(std::isnan(rounded(NAN)));
}

}  // namespace
}  // namespace oncoscale::test
