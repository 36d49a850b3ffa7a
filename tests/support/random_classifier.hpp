#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "nn/backend.hpp"

namespace oncoscale::test {

/// A patch classifier of random architecture and weights: as an ONNX file, and as plain loops over one patch
/// that follow ONNX's definitions and share no code with the product.
class RandomClassifier {
 public:
  /// (channels, height, width)
  struct Array {
    int64_t channels = 0, height = 0, width = 0;
    std::vector<double> values;
  };
  using Step = std::function<Array(const Array&)>;

  explicit RandomClassifier(unsigned seed);

  /// The probability of the last class, for the patch whose top left pixel is at `rgb`.
  [[nodiscard]] double classify(const std::uint8_t* rgb, int64_t row_bytes) const;

  std::string onnx;  ///< states an mpp of 0.5
  Size patch;
  int classes = 0;

 private:
  std::vector<Step> steps_;
};

std::vector<std::uint8_t> random_pixels(Size size, unsigned seed);

/// The greatest difference between a back end's maps and patch-by-patch evaluation, for one random classifier
/// at every output stride that it allows, on maps of awkward sizes. Infinite if a map holds NaN.
double error_against_patches(unsigned seed,
                             const std::function<std::unique_ptr<nn::Backend>(nn::DenseNetwork)>& make);

}  // namespace oncoscale::test
