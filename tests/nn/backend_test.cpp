#include "nn/backend.hpp"

#include "detection/detector.hpp"
#include "nn/cpu/strip_engine.hpp"
#include "tests/support/random_classifier.hpp"
#include "tests/support/slides.hpp"

namespace oncoscale::test {
namespace {

using nn::Precision;

auto on_cpu(Precision precision) {
  return [=](nn::DenseNetwork dense) { return nn::make_cpu_backend(std::move(dense), precision); };
}

TEST(SparseKernels, ReferenceMatchesPatchByPatch) {
  for (unsigned seed = 0; seed < 100; ++seed)
    EXPECT_LT(error_against_patches(seed, nn::make_reference_backend), 1e-4) << seed;
}

// The engine of bf16, held to fp32's tolerance.
TEST(SparseKernels, OneDnnMatchesPatchByPatch) {
  const auto make = [](nn::DenseNetwork dense) {
    return nn::make_strip_backend(std::move(dense), Precision::fp32);
  };
  for (unsigned seed = 0; seed < 200; ++seed) EXPECT_LT(error_against_patches(seed, make), 1e-4) << seed;
}

TEST(SparseKernels, CpuInBf16IsClose) {
  if (!nn::cpu_can_run_bf16()) GTEST_SKIP() << "this processor has no bf16";
  for (unsigned seed = 0; seed < 100; ++seed)
    EXPECT_LT(error_against_patches(seed, on_cpu(Precision::bf16)), 0.03) << seed;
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
