#pragma once

#include "core/bytes.hpp"
#include "nn/model.hpp"

namespace oncoscale::nn {

/// An ONNX file of opset 13, from (batch, 3, height, width) to (batch, outputs).
Bytes to_onnx(const Model& model);

}  // namespace oncoscale::nn
