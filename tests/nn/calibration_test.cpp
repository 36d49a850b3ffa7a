#include "nn/calibration.hpp"

#include "detection/detector.hpp"
#include "tests/support/onnx_builder.hpp"
#include "tests/support/random_chain.hpp"
#include "tests/support/slides.hpp"

namespace oncoscale::test {
namespace {

bool is_calibrated(const nn::Model& model) {
  return detection::make_detector(model).dense.calibrated();
}

/// As PyTorch's examples write it, with the ReLU after the pooling.
std::string small_model(float weight) {
  OnnxBuilder onnx({4, 4});
  std::string x = onnx.node("Conv", {OnnxBuilder::kInput, onnx.filled({2, 3, 3, 3}, weight)});
  x = onnx.node("Relu", {onnx.node("MaxPool", {x}, {{"kernel_shape", Dims{2, 2}}, {"strides", Dims{2, 2}}})});
  onnx.node("Conv", {x, onnx.filled({1, 2, 1, 1}, 0.5)});
  return onnx.finish({{"mpp", "0.5"}});
}

std::string calibration_of(const nn::Model& model) {
  detection::Detector detector = detection::make_detector(model);
  nn::RangeFinder finder(detector.dense);
  finder.watch(tissue_image(detector.dense.input_size({10, 10})).rgb.data(), {10, 10});
  detector.dense.ranges = finder.ranges();
  return nn::calibration_text(model, detector.conventions, detector.dense);
}

TEST(Calibration, TheBuiltInDetectorsCarryTheirsAndFitFp16) {
  for (const char* name : {"nuclei", "nuclei-open", "lenet"}) {
    const nn::DenseNetwork dense = detection::load_detector({name}).dense;
    EXPECT_TRUE(nn::fits_fp16(dense)) << name;
    const Size map{45, 37};
    const std::vector<std::uint8_t> rgb = tissue_image(dense.input_size(map)).rgb;
    EXPECT_THAT(map_of(nn::make_cpu_backend(dense, nn::Precision::int8), rgb, map),
                testing::Pointwise(testing::FloatNear(0.06F),
                                   map_of(nn::make_cpu_backend(dense, nn::Precision::fp32), rgb, map)))
        << name;
  }
}

TEST(Calibration, HoldsForAnyStrideOrThresholdButNotForOtherWeightsOrInputs) {
  const std::string text = calibration_of(nn::parse_model(small_model(0.1F)));
  const auto with = [&](float weight, std::map<std::string, std::string> metadata) {
    metadata.emplace(nn::kCalibrationKey, text);
    return is_calibrated(nn::parse_model(nn::with_metadata(small_model(weight), {}, metadata)));
  };
  EXPECT_TRUE(with(0.1F, {}));
  EXPECT_TRUE(with(0.1F, {{"output_stride", "2"}, {"threshold", "0.9"}}));
  EXPECT_FALSE(with(0.2F, {}));
  EXPECT_FALSE(with(0.1F, {{"mean", "0.5"}}));
  EXPECT_FALSE(with(0.1F, {{"input", "BGR in 0..1"}}));
  for (const std::string& damaged :
       {"2" + text.substr(1), text.substr(0, text.size() / 2), text + " 1 2", text + "x", std::string()})
    EXPECT_FALSE(with(0.1F, {{nn::kCalibrationKey, damaged}})) << damaged;
}

TEST(Calibration, AReluAfterPoolingIsFusedIntoTheConvolution) {
  const nn::Network network = detection::make_detector(nn::parse_model(small_model(0.1F))).dense.network;
  ASSERT_EQ(network.layers.size(), 3);
  EXPECT_EQ(network.layers[0].describe(), "convolution 3x3, ReLU");
}

TEST(Calibration, AModelThatOverflowsIsRefusedAndALargeOneIsKeptOutOfFp16) {
  EXPECT_THAT(error_of([] { calibration_of(nn::parse_model(small_model(3e38F))); }), HasSubstr("overflows"));
  nn::Model model = nn::parse_model(small_model(1000));
  model.metadata[nn::kCalibrationKey] = calibration_of(model);
  EXPECT_TRUE(is_calibrated(model));
  EXPECT_FALSE(nn::fits_fp16(detection::make_detector(model).dense));
}

}  // namespace
}  // namespace oncoscale::test
