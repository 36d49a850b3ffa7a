#include "nn/onnx_export.hpp"

#include <onnx.pb.h>

#include <array>

#include "core/version.hpp"

namespace oncoscale::nn {

namespace {

using Dims = std::vector<int64_t>;

void set(onnx::NodeProto& node, const char* name, const Dims& values) {
  onnx::AttributeProto& attribute = *node.add_attribute();
  attribute.set_name(name);
  attribute.set_type(onnx::AttributeProto::INTS);
  attribute.mutable_ints()->Add(values.begin(), values.end());
}

void set_integer(onnx::NodeProto& node, const char* name, int64_t value) {
  onnx::AttributeProto& attribute = *node.add_attribute();
  attribute.set_name(name);
  attribute.set_type(onnx::AttributeProto::INT);
  attribute.set_i(value);
}

void set_window(onnx::NodeProto& node, const Window& window) {
  const auto& [y, x] = window;
  set(node, "kernel_shape", {y.count, x.count});
  set(node, "strides", {y.stride, x.stride});
  if (y.dilation > 1 || x.dilation > 1) set(node, "dilations", {y.dilation, x.dilation});
  if (y.pad > 0 || x.pad > 0) set(node, "pads", {y.pad, x.pad, y.pad, x.pad});
}

void declare(onnx::ValueInfoProto& value, const std::string& name, const Dims& after_batch) {
  value.set_name(name);
  auto& type = *value.mutable_type()->mutable_tensor_type();
  type.set_elem_type(onnx::TensorProto::FLOAT);
  type.mutable_shape()->add_dim()->set_dim_param("batch");
  for (const int64_t dim : after_batch) type.mutable_shape()->add_dim()->set_dim_value(dim);
}

class Exporter {
 public:
  Exporter(const Model& model, onnx::GraphProto& graph)
      : graph_(graph), shapes_(tensor_shapes(model.network, model.patch)) {
    graph.set_name("oncoscale");
    declare(*graph.add_input(), names_[0], {3, model.patch.height, model.patch.width});
    for (const Layer& layer : model.network.layers) {
      last_ = names_[layer.inputs.front()];
      std::visit([&](const auto& op) { add(op, layer); }, layer.op);
      names_.push_back(last_);
    }
    apply("Flatten").set_output(0, "probabilities");
    declare(*graph.add_output(), "probabilities", {shapes_.back().channels});
  }

 private:
  /// To the last tensor, and any others.
  onnx::NodeProto& apply(const std::string& op, const std::vector<std::string>& others = {}) {
    onnx::NodeProto& node = *graph_.add_node();
    node.set_op_type(op);
    node.add_input(last_);
    for (const std::string& other : others) node.add_input(other);
    last_ = fmt::format("{}_{}", op, graph_.node_size());
    node.set_name(last_);
    node.add_output(last_);
    return node;
  }

  std::string constant(const Dims& dims, const std::vector<float>& values) {
    onnx::TensorProto& tensor = *graph_.add_initializer();
    tensor.set_name(fmt::format("constant_{}", graph_.initializer_size()));
    tensor.set_data_type(onnx::TensorProto::FLOAT);
    tensor.mutable_dims()->Add(dims.begin(), dims.end());
    tensor.set_raw_data(std::string(as_chars(std::span(values))));
    return tensor.name();
  }

  void activate(Activation activation) {
    constexpr std::array kOperators{"", "Relu", "Tanh", "Sigmoid"};
    if (activation.kind == Activation::none) return;
    onnx::NodeProto& node = apply(activation.slope != 0 ? "LeakyRelu" : kOperators.at(activation.kind));
    if (activation.slope == 0) return;
    onnx::AttributeProto& alpha = *node.add_attribute();
    alpha.set_name("alpha");
    alpha.set_type(onnx::AttributeProto::FLOAT);
    alpha.set_f(activation.slope);
  }

  void add(const Conv& conv, const Layer& /*layer*/) {
    const int64_t outputs = std::ssize(conv.bias);
    const int64_t taps = int64_t{conv.window.y.count} * conv.window.x.count;
    const int64_t inputs = std::ssize(conv.weights) / outputs / taps;
    std::vector<float> channels_first(conv.weights.size());
    for (int64_t i = 0; i < std::ssize(channels_first); ++i)
      channels_first[i] = conv.weights[(i / taps / inputs * taps + i % taps) * inputs + i / taps % inputs];
    onnx::NodeProto& node =
        apply("Conv", {constant({outputs, inputs, conv.window.y.count, conv.window.x.count}, channels_first),
                       constant({outputs}, conv.bias)});
    set_window(node, conv.window);
    set_integer(node, "group", conv.groups);
    activate(conv.activation);
  }

  void add(const Pool& pool, const Layer& layer) {
    const auto& [y, x] = pool.window;
    if (!pool.average || (y.dilation == 1 && x.dilation == 1))
      return set_window(apply(pool.average ? "AveragePool" : "MaxPool"), pool.window);
    // This opset's AveragePool has no dilation.
    const int64_t channels = shapes_[layer.inputs[0]].channels;
    const int taps = y.count * x.count;
    add(Conv{pool.window, static_cast<int>(channels),
             std::vector(channels * taps, 1 / static_cast<float>(taps)), std::vector<float>(channels)},
        layer);
  }

  void add(const Pointwise& op, const Layer& /*layer*/) {
    if (!op.only_activates()) {
      const Dims dims{1, std::ssize(op.scale), 1, 1};
      apply("Mul", {constant(dims, op.scale)});
      apply("Add", {constant(dims, op.shift)});
    }
    activate(op.activation);
  }

  void add(const Softmax& op, const Layer& /*layer*/) {
    set_integer(apply(op.logarithm ? "LogSoftmax" : "Softmax"), "axis", 1);
  }

  void add(const Binary& op, const Layer& layer) {
    constexpr std::array kOperators{"Add", "Sub", "Mul", "Div"};
    apply(kOperators.at(static_cast<std::size_t>(op.arithmetic)), {names_[layer.inputs[1]]});
  }

  onnx::GraphProto& graph_;
  std::vector<Shape> shapes_;
  std::vector<std::string> names_{"patch"};  // by tensor
  std::string last_ = names_[0];
};

}  // namespace

Bytes to_onnx(const Model& model) {
  onnx::ModelProto proto;
  proto.set_ir_version(7);
  proto.add_opset_import()->set_version(13);
  proto.set_producer_name("oncoscale");
  proto.set_producer_version(std::string(version()));
  const Exporter exporter(model, *proto.mutable_graph());
  for (const auto& [key, value] : model.metadata) {
    onnx::StringStringEntryProto& entry = *proto.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
  return proto.SerializeAsString();
}

}  // namespace oncoscale::nn
