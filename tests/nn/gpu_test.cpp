// Holds the cuda back end against the reference. scripts/gpu-check runs this on a bare GPU host.

#include <gmock/gmock.h>

#include <cstdlib>
#include <cstring>

#include "core/threads.hpp"
#include "core/timer.hpp"
#include "tests/support/random_classifier.hpp"

namespace oncoscale::test {
namespace {

using nn::Precision;

class Gpu : public testing::TestWithParam<Precision> {
 protected:
  void SetUp() override {
    const nn::Gpus gpus = nn::find_gpus();
    ASSERT_TRUE(gpus.count > 0 || std::getenv("ONCOSCALE_REQUIRE_GPU") == nullptr) << gpus.why_none;
    if (gpus.count == 0) GTEST_SKIP() << gpus.why_none;
    if (narrow() && !gpus.have_bf16) GTEST_SKIP() << "this GPU has no bf16";
  }

  static bool narrow() { return GetParam() == Precision::bf16; }
  static std::unique_ptr<nn::Backend> make(nn::DenseNetwork dense) {
    return nn::make_cuda_backend(std::move(dense), GetParam(), 0);
  }

  static std::vector<std::pair<const char*, nn::DenseNetwork>> built_in() {
    return {
        {"nuclei", nn::to_dense(nn::load_model(ONCOSCALE_MODELS "/nuclei-compact.onnx"), {}, 2)},
        {"lenet", nn::to_dense(nn::load_model(ONCOSCALE_MODELS "/lenet-20.onnx"), {.output_index = 1}, 1)}};
  }
};

TEST_P(Gpu, MatchesPatchByPatch) {
  for (unsigned seed = 0; seed < 60; ++seed)
    EXPECT_LT(error_against_patches(seed, make), narrow() ? 0.03 : 1e-4) << seed;
}

TEST_P(Gpu, MatchesTheReferenceOnBuiltInModels) {
  for (const auto& [name, dense] : built_in()) {
    const Size map{67, 45};
    const std::vector<std::uint8_t> rgb = random_pixels(dense.input_size(map), 1);
    std::vector<float> wanted(map.area());
    std::vector<float> got(map.area());
    nn::make_reference_backend(dense)->make_engine()->run(rgb.data(), map, wanted.data());
    make(dense)->make_engine()->run(rgb.data(), map, got.data());
    EXPECT_THAT(got, testing::Pointwise(testing::FloatNear(narrow() ? 0.05F : 1e-4F), wanted)) << name;
  }
}

// As `detect` runs it: three threads, each with its own stream and pinned buffers.
TEST_P(Gpu, StreamsGiveTheSameBits) {
  constexpr int kLanes = 3;
  constexpr int kTiles = 40;
  for (const auto& model : built_in()) {
    const nn::DenseNetwork& dense = model.second;
    const Size map{512 / dense.stride, 512 / dense.stride};
    const std::vector<std::uint8_t> rgb = random_pixels(dense.input_size(map), 2);
    const std::unique_ptr<nn::Backend> backend = make(dense);
    std::vector<float> first(map.area());
    backend->make_engine()->run(rgb.data(), map, first.data());

    const Stopwatch elapsed;
    parallel_for(kLanes, kLanes, [&](int64_t) {
      const std::unique_ptr<nn::Engine> engine = backend->make_engine();
      const nn::Buffer in = backend->allocate(rgb.size());
      const nn::Buffer out = backend->allocate(first.size() * sizeof(float));
      std::memcpy(in.get(), rgb.data(), rgb.size());
      for (int tile = 0; tile < kTiles; ++tile) {
        engine->run(reinterpret_cast<std::uint8_t*>(in.get()), map, reinterpret_cast<float*>(out.get()));
        ASSERT_EQ(std::memcmp(out.get(), first.data(), first.size() * sizeof(float)), 0) << model.first;
      }
    });
    std::printf("%s: %.0f Mpx/s, set-up included\n", model.first,
                kLanes * kTiles * 512 * 512e-6 / elapsed.seconds());
  }
}

INSTANTIATE_TEST_SUITE_P(Cuda, Gpu, testing::Values(Precision::fp32, Precision::bf16),
                         [](const auto& each) { return each.param == Precision::fp32 ? "fp32" : "bf16"; });

}  // namespace
}  // namespace oncoscale::test
