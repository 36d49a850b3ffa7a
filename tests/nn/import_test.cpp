#include <random>

#include "nn/backend.hpp"
#include "tests/support/files.hpp"
#include "tests/support/onnx_builder.hpp"
#include "tests/support/random_classifier.hpp"

namespace oncoscale::test {
namespace {

/// Models of 4 x 4 patches.
class Import : public InFolder {
 protected:
  /// One output, the sum of the patch over 48: for a patch of 51s, 0.2.
  std::string mean(const OnnxBuilder::Attributes& attributes = {}) {
    return file.node("Conv", {OnnxBuilder::kInput, file.filled({1, 3, 4, 4}, 1 / 48.0F)}, attributes);
  }

  static float answer(const nn::Model& model, const nn::Conventions& conventions = {}) {
    const std::vector<std::uint8_t> patch(48, 51);
    float value = 0;
    nn::make_reference_backend(nn::to_dense(model, conventions, 1))
        ->make_engine()
        ->run(patch.data(), {1, 1}, &value);
    return value;
  }
  float answer() { return answer(nn::parse_model(file.finish())); }
  std::string refusal() {
    return error_of([&] { nn::parse_model(file.finish()); });
  }

  static constexpr float kSigmoidOfMean = 0.549834F;
  OnnxBuilder file{{4, 4}};
};

TEST_F(Import, LogitsGetASigmoid) {
  mean();
  EXPECT_NEAR(answer(), kSigmoidOfMean, 1e-5);
}

TEST_F(Import, OutputsDeclaredProbabilitiesAreLeftAlone) {
  mean();
  EXPECT_NEAR(answer(nn::parse_model(file.finish()), {.outputs = nn::Conventions::Outputs::probabilities}),
              0.2, 1e-5);
}

TEST_F(Import, OneMinusASigmoidIsAProbability) {
  file.node("Sub", {file.filled({}, 1), file.node("Sigmoid", {mean()})});
  EXPECT_NEAR(answer(), 1 - kSigmoidOfMean, 1e-5);
}

TEST_F(Import, SqueezeAndACastToFloatChangeNothing) {
  const std::string flat = file.node("Squeeze", {mean(), file.integers({2}, {-1, 2})});
  file.node("Squeeze", {file.node("Sigmoid", {file.node("Cast", {flat}, {{"to", 1}})})});
  EXPECT_NEAR(answer(), kSigmoidOfMean, 1e-5);
}

TEST_F(Import, BgrAndNormalisationApplyToTheInput) {
  std::vector<float> weights(48);
  weights[0] = 1;
  file.node("Conv", {OnnxBuilder::kInput, file.floats({1, 3, 4, 4}, weights)});
  const nn::Conventions conventions{
      true, {0.01F, 0, 0}, {0.5F, 0, 0}, nn::Conventions::Outputs::probabilities};
  std::vector<std::uint8_t> patch(48);
  patch[2] = 30;
  float value = 0;
  nn::make_reference_backend(nn::to_dense(nn::parse_model(file.finish()), conventions, 1))
      ->make_engine()
      ->run(patch.data(), {1, 1}, &value);
  EXPECT_NEAR(value, 0.8, 1e-5);
}

TEST_F(Import, UnknownOperatorsAreAllNamed) {
  file.node("Erf", {file.node("Resize", {mean()})});
  EXPECT_THAT(refusal(), HasSubstr("Resize (layer 'Resize_1'), Erf (layer 'Erf_2')"));
}

TEST_F(Import, PaddingIsRefusedByLayer) {
  for (const OnnxBuilder::Attributes& padding :
       std::vector<OnnxBuilder::Attributes>{{{"pads", Dims{0, 0, 1, 0}}},
                                            {{"auto_pad", "SAME_UPPER"}},
                                            {{"ceil_mode", 1}, {"strides", Dims{2, 2}}}}) {
    OnnxBuilder padded({4, 4});
    OnnxBuilder::Attributes attributes = padding;
    attributes["kernel_shape"] = Dims{3, 3};
    padded.node("MaxPool", {OnnxBuilder::kInput}, attributes);
    EXPECT_THAT(error_of([&] { nn::parse_model(padded.finish()); }),
                HasSubstr("layer 'MaxPool_0' (MaxPool): it pads its input"));
  }
}

TEST_F(Import, AMapIsNotAnAnswer) {
  file.node("Relu", {OnnxBuilder::kInput});
  EXPECT_THAT(refusal(), HasSubstr("a 4 x 4 map for one patch"));
}

TEST_F(Import, AConstantThatVariesAcrossThePatchIsRefused) {
  file.node("Sub", {OnnxBuilder::kInput, file.filled({3, 4, 4}, 1)});
  EXPECT_THAT(refusal(), HasSubstr("varies across the patch"));
}

TEST_F(Import, InfinityMadeByFoldingIsRefused) {
  file.node("Mul", {mean(), file.node("Div", {file.filled({}, 1), file.filled({}, 0)})});
  EXPECT_THAT(refusal(), HasSubstr("NaN or infinity"));
}

TEST_F(Import, ANanAttributeIsRefused) {
  file.node("LeakyRelu", {mean()}, {{"alpha", NAN}});
  EXPECT_THAT(refusal(), HasSubstr("its alpha is not a finite number"));
}

TEST_F(Import, BatchNormInTrainingModeIsRefused) {
  const std::string one = file.filled({1}, 1);
  file.node("BatchNormalization", {mean(), one, one, one, one}, {}, 5);
  EXPECT_THAT(refusal(), HasSubstr("training mode"));
}

TEST_F(Import, TheStrideMustDivideTheNetworks) {
  mean({{"strides", Dims{4, 4}}});
  EXPECT_THAT(error_of([&] { nn::to_dense(nn::parse_model(file.finish()), {}, 3); }),
              HasSubstr("which is 4"));
}

TEST_F(Import, AnOpenInputNeedsAPatchSize) {
  OnnxBuilder open({0, 0});
  open.node("Conv", {OnnxBuilder::kInput, open.filled({1, 3, 4, 4}, 1 / 48.0F)});
  const std::string bytes = open.finish();
  EXPECT_THAT(error_of([&] { nn::parse_model(bytes); }), HasSubstr("--patch"));
  EXPECT_THAT(error_of([&] { nn::parse_model(bytes, 513); }), HasSubstr("limit of 512"));
  EXPECT_NEAR(answer(nn::parse_model(bytes, 4)), kSigmoidOfMean, 1e-5);
}

TEST_F(Import, WeightsMayLieBesideTheModel) {
  mean();
  put("weights.data", file.store_apart("weights.data"));
  EXPECT_NEAR(answer(nn::load_model(put("m.onnx", file.finish()))), kSigmoidOfMean, 1e-5);
}

TEST_F(Import, WeightsMayNotLieOutsideItsFolder) {
  mean();
  put("weights.data", file.store_apart("../weights.data"));
  EXPECT_THAT(error_of([&] { nn::load_model(put("in/m.onnx", file.finish())); }),
              HasSubstr("outside the model's folder"));
}

TEST_F(Import, LimitsAreStated) {
  fs::resize_file(put("large.onnx", ""), nn::kMaxModelBytes + 1);
  EXPECT_THAT(error_of([&] { nn::load_model(at("large.onnx")); }), HasSubstr("limit of 256 MiB"));
  std::string top = mean();
  for (int i = 0; i < nn::kMaxNodes; ++i) top = file.node("Identity", {top});
  EXPECT_THAT(refusal(), HasSubstr("limit of 4096"));
}

TEST_F(Import, ADamagedFileLoadsOrGivesAnError) {
  std::mt19937 random(1);
  int refused = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    const std::string good = RandomClassifier(seed).onnx;
    for (int trial = 0; trial < 100; ++trial) {
      std::string bytes = good;
      bytes[random() % std::min<std::size_t>(bytes.size(), 1200)] = static_cast<char>(random() % 128);
      refused += error_of([&] { nn::to_dense(nn::parse_model(bytes), {}, 1); }) == "no error" ? 0 : 1;
    }
  }
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace oncoscale::test
