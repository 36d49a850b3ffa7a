#pragma once

#include <array>
#include <optional>

#include "nn/model.hpp"

namespace oncoscale::nn {

/// What a model expects of its input, and what its outputs mean.
struct Conventions {
  enum class Outputs {
    automatic,  ///< probabilities after a final Softmax, LogSoftmax or Sigmoid, and logits otherwise
    probabilities,
    logits
  };

  bool bgr = false;
  std::array<float, 3> scale{1 / 255.0F, 1 / 255.0F, 1 / 255.0F};  ///< input = byte * scale + shift
  std::array<float, 3> shift{};
  Outputs outputs = Outputs::automatic;
  int output_index = 0;
};

struct Range {
  float low = 0, high = 0;
};
using Ranges = std::vector<std::vector<Range>>;  // by tensor and channel; the image has none

/// A patch classifier converted to run over a whole image at once, by making its kernels sparse.
/// The sample at column i, row j of its map is the classifier's answer for the patch at (stride i, stride j).
struct DenseNetwork {
  Network network;  ///< from bytes less kByteOffset to probabilities
  Size patch;
  int64_t stride = 1;
  int output_index = 0;
  Ranges ranges;  ///< from the model's calibration

  [[nodiscard]] bool calibrated() const { return !ranges.empty(); }
  [[nodiscard]] Size input_size(Size map) const {
    return {(map.width - 1) * stride + patch.width, (map.height - 1) * stride + patch.height};
  }
};

/// The product of the layers' strides. A dense network's stride may be any divisor of it.
int64_t network_stride(const Model& model);

/// How far apart the patches lie that a network answers for when it is run, as it is, on a larger image.
/// Empty if it joins branches of different strides, and so runs on single patches only.
std::optional<Size> native_strides(const Network& network, Size patch);

bool ends_in_probabilities(const Network& network);
/// Adds a last layer if its outputs are logits.
void end_in_probabilities(Network& network, int64_t outputs, Conventions::Outputs meaning);

/// Layers keep their weights. Each gives up as much of its stride as `stride` asks for, and the taps of later
/// layers move apart by the same factor.
DenseNetwork to_dense(const Model& model, const Conventions& conventions, int64_t stride);

}  // namespace oncoscale::nn
