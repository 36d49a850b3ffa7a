#pragma once

// What int8 needs to know of a model: the range of each of its activations. It travels in the model's
// metadata, so results never depend on the slide being processed.

#include <cstdint>
#include <string>

#include "nn/backend.hpp"

namespace oncoscale::nn {

constexpr const char* kCalibrationKey = "int8_calibration";

/// Watches a network in fp32. For one thread; the network must outlive it.
class RangeFinder {
 public:
  explicit RangeFinder(const DenseNetwork& dense);
  RangeFinder(const RangeFinder&) = delete;
  RangeFinder& operator=(const RangeFinder&) = delete;

  /// Its runs widen the ranges.
  [[nodiscard]] Engine& engine() const { return *engine_; }
  [[nodiscard]] const Ranges& ranges() const { return ranges_; }

 private:
  Ranges ranges_;
  std::unique_ptr<Engine> engine_;
};

/// Widens `ranges` to hold `more`.
void merge_ranges(Ranges& ranges, const Ranges& more);

/// The value for kCalibrationKey, from `dense.ranges`. Throws if one is not finite.
std::string calibration_text(const Model& model, const Conventions& conventions, const DenseNetwork& dense);

/// The ranges of a dense network's tensors. Empty if the model has no calibration, or one for other weights,
/// for another scaling of its input, or of a later release.
Ranges stored_ranges(const Model& model, const Conventions& conventions, const Network& dense);

}  // namespace oncoscale::nn
