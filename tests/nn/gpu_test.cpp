// Holds the cuda back end against the reference. scripts/gpu-check runs this on a bare GPU host.

#include <gmock/gmock.h>

#include <cstdlib>
#include <cstring>

#include "core/threads.hpp"
#include "core/timer.hpp"
#include "nn/train/architectures.hpp"
#include "tests/support/random_classifier.hpp"
#include "tests/support/random_graph.hpp"

namespace oncoscale::test {
namespace {

using nn::Precision;

class GpuMachine : public testing::Test {
 protected:
  void SetUp() override {
    const nn::Gpus gpus = nn::find_gpus();
    ASSERT_TRUE(gpus.count > 0 || std::getenv("ONCOSCALE_REQUIRE_GPU") == nullptr) << gpus.why_none;
    if (gpus.count == 0) GTEST_SKIP() << gpus.why_none;
  }
};

class Gpu : public GpuMachine, public testing::WithParamInterface<Precision> {
 protected:
  void SetUp() override {
    GpuMachine::SetUp();
    if (narrow() && nn::find_gpus().count > 0 && !nn::find_gpus().have_bf16)
      GTEST_SKIP() << "this GPU has no bf16";
  }

  static bool narrow() { return GetParam() == Precision::bf16; }
  static std::unique_ptr<nn::Backend> make(nn::DenseNetwork dense) {
    return nn::make_cuda_backend(std::move(dense), GetParam(), 0);
  }

  static std::vector<std::pair<const char*, nn::DenseNetwork>> built_in() {
    return {{"nuclei", nn::to_dense(nn::load_model(ONCOSCALE_MODELS "/nuclei.onnx"), {}, 2)},
            {"lenet", nn::to_dense(nn::load_model(ONCOSCALE_MODELS "/lenet.onnx"), {.output_index = 1}, 1)}};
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

TEST_F(GpuMachine, GradientsMatchTheReference) {
  const auto machine = nn::make_cuda_machine(0);
  for (unsigned seed = 0; seed < 60; ++seed) EXPECT_LT(Lesson::random(seed).error_of(*machine), 1e-3) << seed;
  for (const Lesson& lesson : real_lessons())
    EXPECT_LT(lesson.error_of(*machine), 1e-3) << lesson.graph.patch.width;
}

TEST_F(GpuMachine, NcclSumsAGradientOverEveryGpu) {
  if (nn::make_cuda_machine(0)->gpu_identity().empty()) GTEST_SKIP() << "NCCL is not on the library path";
  const int gpus = nn::find_gpus().count;
  const Bytes id = nn::new_gpu_group();
  const Lesson lesson = real_lessons().back();
  parallel_for(gpus, gpus, [&](int64_t gpu) {
    const auto machine = nn::make_cuda_machine(static_cast<int>(gpu));
    const auto group = machine->join_group(id, static_cast<int>(gpu), gpus);
    std::vector<float> wanted = lesson.run(*machine, lesson.graph.parameters.values).gradient;
    for (float& value : wanted) value *= static_cast<float>(gpus);
    EXPECT_THAT(lesson.run(*machine, lesson.graph.parameters.values, {.group = group.get()}).gradient,
                testing::Pointwise(testing::FloatNear(1e-3F), wanted));
  });
}

TEST_F(GpuMachine, RepeatedStepsGiveTheSameGradient) {
  constexpr int kSteps = 50;
  Random random(0);
  const auto machine = nn::make_cuda_machine(0);
  for (const Lesson& lesson : {Lesson(nn::compact_network(16, random), 8, {194, 194}, 0),
                               Lesson(nn::cancer_net(48, 2, random), 32, {48, 48}, 0)}) {
    nn::Learner learner(lesson.graph, *machine, lesson.batch, lesson.input, nn::Learner::Mode::train);
    const std::vector<float> d_outputs(lesson.batch * learner.output_shape().size(),
                                       1 / static_cast<float>(lesson.targets.size()));
    const auto step = [&] {
      std::vector<float> gradient(lesson.graph.parameters.values.size());
      learner.set_parameters(lesson.graph.parameters.values);
      learner.forward(lesson.rgb.data());
      learner.backward(d_outputs, gradient);
      return gradient;
    };
    const std::vector<float> first = step();
    const Stopwatch elapsed;
    for (int i = 1; i < kSteps; ++i) step();
    const std::vector<float> last = step();
    std::printf("training on %d pixels a side: %.0f samples/s\n", static_cast<int>(lesson.input.width),
                static_cast<double>(kSteps * lesson.batch) / elapsed.seconds());
    EXPECT_TRUE(last == first);
  }
}

INSTANTIATE_TEST_SUITE_P(Cuda, Gpu, testing::Values(Precision::fp32, Precision::bf16),
                         [](const auto& each) { return each.param == Precision::fp32 ? "fp32" : "bf16"; });

}  // namespace
}  // namespace oncoscale::test
