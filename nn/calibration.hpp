#pragma once

// What int8 needs to know of a model: the range of each of its activations. It travels in the model's
// metadata, so results never depend on the slide being processed.

#include <cstdint>
#include <mutex>
#include <string>

#include "nn/backend.hpp"

namespace oncoscale::nn {

constexpr const char* kCalibrationKey = "int8_calibration";

namespace planar {
struct Program;
}

/// Watches a network run in fp32. The network must outlive it.
class RangeFinder {
 public:
  explicit RangeFinder(const DenseNetwork& dense);

  /// Takes an image as an Engine does. Thread-safe.
  void watch(const std::uint8_t* rgb, Size map);
  /// Empty if it has watched nothing.
  [[nodiscard]] const Ranges& ranges() const { return ranges_; }

 private:
  const DenseNetwork& dense_;
  std::shared_ptr<const planar::Program> program_;
  std::mutex mutex_;
  Ranges ranges_;
};

/// Widens `ranges` to hold `more`.
void merge_ranges(Ranges& ranges, const Ranges& more);

/// The value for kCalibrationKey, from `dense.ranges`. Throws if one is not finite.
std::string calibration_text(const Model& model, const Conventions& conventions, const DenseNetwork& dense);

/// The ranges of a dense network's tensors. Empty if the model has no calibration, or one for other weights,
/// for another scaling of its input, or of a later release.
Ranges stored_ranges(const Model& model, const Conventions& conventions, const Network& dense);

}  // namespace oncoscale::nn
