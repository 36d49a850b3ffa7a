#pragma once

#include "nn/model.hpp"

namespace onnx {
class ModelProto;
}

namespace oncoscale::nn {

/// Turns an ONNX graph into layers, and fills a model's `network` and `patch`.
Model import_graph(const onnx::ModelProto& proto, std::optional<int64_t> patch_side);

}  // namespace oncoscale::nn
