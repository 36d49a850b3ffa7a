#pragma once

#include "detection/map.hpp"
#include "models/built_in.hpp"
#include "nn/dense.hpp"

namespace oncoscale::detection {

enum class Locate { centroids, peaks };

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

Detector make_detector(const nn::Model& model);
/// Errors name the model.
Detector load_detector(const models::ModelChoice& choice);

/// The nuclei in the whole of a map, which `view` covers.
std::vector<Spot> locate_in_map(const MapView& view, Size map, Locate how, float threshold);

}  // namespace oncoscale::detection
