#include "nn/onnx_export.hpp"

#include <array>

#include "nn/onnx_writing.hpp"

namespace oncoscale::nn {

namespace {

void set_window(onnx::NodeProto& node, const Window& window) {
  const auto& [y, x] = window;
  set(node, "kernel_shape", {y.count, x.count});
  set(node, "strides", {y.stride, x.stride});
  if (y.dilation > 1 || x.dilation > 1) set(node, "dilations", {y.dilation, x.dilation});
  if (y.pad > 0 || x.pad > 0) set(node, "pads", {y.pad, x.pad, y.pad, x.pad});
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
  onnx::NodeProto& apply(const std::string& op, std::vector<std::string> others = {}) {
    others.insert(others.begin(), last_);
    last_ = fmt::format("{}_{}", op, graph_.node_size() + 1);
    return add_node(graph_, op, others, last_);
  }

  std::string constant(const Dims& dims, const std::vector<float>& values) {
    return add_constant(graph_, fmt::format("constant_{}", graph_.initializer_size() + 1), dims, values);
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
  onnx::ModelProto proto = begin_onnx(model.metadata);
  const Exporter exporter(model, *proto.mutable_graph());
  return proto.SerializeAsString();
}

}  // namespace oncoscale::nn
