#pragma once

#include <map>
#include <optional>

#include "core/bytes.hpp"
#include "nn/text/shape.hpp"

namespace oncoscale::nn {

constexpr const char* kTextGraphName = "oncoscale text";

struct TextModel {
  TextShape shape;
  std::vector<float> parameters;
  std::map<std::string, std::string> metadata;
};

/// An ONNX file of opset 13, from token numbers (batch, length) to probabilities (batch, classes). Embeddings
/// are stored as they are used, so what is read back does not normalise.
Bytes to_onnx(const TextModel& model);

/// Empty if it is not a file that to_onnx() made; throws if it is a damaged one.
std::optional<TextModel> parse_text_model(std::string_view onnx);

}  // namespace oncoscale::nn
