#pragma once

#include "nn/dense.hpp"

namespace oncoscale::detection {

enum class Locate { centroids, peaks };

/// Which model, and any settings that replace those in its metadata.
struct ModelChoice {
  std::string model = "nuclei";  ///< a built-in name or an ONNX file
  std::optional<int64_t> patch;
  std::map<std::string, std::string> metadata;
};

/// A model, and all that is needed to find nuclei with it.
struct Detector {
  std::string name;
  std::string licence;  ///< empty if the model states none
  std::uint64_t hash = 0;
  double mpp = 0;
  float threshold = 0.5;
  Locate locate = Locate::centroids;
  nn::Conventions conventions;
  nn::DenseNetwork dense;

  /// How far the first patch starts before the image.
  [[nodiscard]] Size margin() const {
    return {ceil_div(dense.patch.width - dense.stride, 2), ceil_div(dense.patch.height - dense.stride, 2)};
  }
};

bool is_built_in(std::string_view model);
/// With the choice's metadata laid over its own.
nn::Model open_model(const ModelChoice& choice);
/// Errors name the model.
Detector load_detector(const ModelChoice& choice);

}  // namespace oncoscale::detection
