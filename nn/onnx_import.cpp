#include "nn/onnx_import.hpp"

#include <onnx.pb.h>

#include <set>

#include "core/error.hpp"
#include "core/text.hpp"
#include "nn/onnx_constants.hpp"

namespace oncoscale::nn {
namespace {

constexpr int64_t kMaxValues = kMaxModelBytes / 2;  // weights and folded constants together

/// A computed tensor as ONNX sees it. Flattening changes only `dims`, so that the dense layer which follows
/// can become a convolution over the whole map.
struct Value {
  int tensor = 0;
  Dims dims;
};

class Importer {
 public:
  Importer(const onnx::ModelProto& proto, std::optional<int64_t> patch_side);
  Model finish() &&;

 private:
  using Handler = Value (Importer::*)(const OnnxNode&);
  static const std::map<std::string, Handler, std::less<>>& handlers();

  void refuse_unknown_operators() const;
  void read_input(std::optional<int64_t> patch_side);
  void import(const OnnxNode& node);
  void keep(const std::string& name, Constant constant);
  void count_values(int64_t count);

  [[nodiscard]] const Value& value(const OnnxNode& node, int i) const;
  [[nodiscard]] const Constant& constant(const OnnxNode& node, int i) const;
  [[nodiscard]] Dims image_dims(int tensor) const;
  int add(Layer layer);
  Value with_features_as_channels(const std::string& name, Value value);
  Value image(const OnnxNode& node);

  Value conv(const OnnxNode& node);
  Value pool(const OnnxNode& node);
  Value dense(const OnnxNode& node);
  Value batch_norm(const OnnxNode& node);
  Value activation(const OnnxNode& node);
  Value softmax(const OnnxNode& node);
  Value arithmetic(const OnnxNode& node);
  Value with_constant(const OnnxNode& node, Arithmetic kind, int constant_at);
  Value reshape(const OnnxNode& node);
  Value identity(const OnnxNode& node);

  const onnx::GraphProto& graph_;
  int64_t opset_ = 13, batch_ = 1, values_held_ = 0;
  Network network_;
  std::vector<Shape> shapes_;
  std::map<std::string, Constant> constants_;
  std::map<std::string, Value> values_;
};

const std::map<std::string, Importer::Handler, std::less<>>& Importer::handlers() {
  static const std::map<std::string, Handler, std::less<>> table{
      {"Conv", &Importer::conv},
      {"MaxPool", &Importer::pool},
      {"AveragePool", &Importer::pool},
      {"Gemm", &Importer::dense},
      {"MatMul", &Importer::dense},
      {"BatchNormalization", &Importer::batch_norm},
      {"Relu", &Importer::activation},
      {"LeakyRelu", &Importer::activation},
      {"Tanh", &Importer::activation},
      {"Sigmoid", &Importer::activation},
      {"Softmax", &Importer::softmax},
      {"LogSoftmax", &Importer::softmax},
      {"Add", &Importer::arithmetic},
      {"Sub", &Importer::arithmetic},
      {"Mul", &Importer::arithmetic},
      {"Div", &Importer::arithmetic},
      {"Flatten", &Importer::reshape},
      {"Reshape", &Importer::reshape},
      {"Squeeze", &Importer::reshape},
      {"Unsqueeze", &Importer::reshape},
      {"Cast", &Importer::identity},
      {"Identity", &Importer::identity},
      {"Dropout", &Importer::identity},
      // Only ever folded:
      {"Constant", nullptr},
      {"Shape", nullptr},
      {"Gather", nullptr},

      {"Concat", nullptr}};
  return table;
}

bool is_standard(const std::string& domain) {
  return domain.empty() || domain == "ai.onnx";
}

/// Before and after, along one axis.
std::pair<int64_t, int64_t> read_padding(const OnnxNode& node, const Taps& taps, int axis, int64_t input) {
  if (node.text("auto_pad", "").starts_with("SAME")) {
    const int64_t total = std::max<int64_t>(0, taps.inputs(ceil_div(input, taps.stride)) - input);
    return {total / 2, total - total / 2};
  }
  const Dims pads = node.integers("pads", {0, 0, 0, 0});
  if (pads.size() != 4) fail("it is not two-dimensional");
  return {pads[axis], pads[axis + 2]};
}

Taps read_taps(const OnnxNode& node, const Dims& kernel, int axis, int64_t input) {
  const Dims strides = node.integers("strides", {1, 1});
  const Dims dilations = node.integers("dilations", {1, 1});
  if (kernel.size() != 2 || strides.size() != 2 || dilations.size() != 2) fail("it is not two-dimensional");
  for (const int64_t number : {kernel[axis], strides[axis], dilations[axis]}) {
    if (number < 1 || number > kMaxPatch)
      fail("its kernel size, stride or dilation {} is out of range", number);
  }
  Taps taps{static_cast<int>(kernel[axis]), static_cast<int>(strides[axis]),
            static_cast<int>(dilations[axis])};

  const auto [before, after] = read_padding(node, taps, axis, input);
  if (node.op() == "Conv" && before == after && before >= 0 && before < taps.extent())
    taps.pad = static_cast<int>(before);
  const int64_t outputs = taps.outputs(input);
  const bool overhangs = node.integer("ceil_mode", 0) != 0 && outputs > 0 && taps.inputs(outputs) < input &&
                         outputs * taps.stride < input;
  if (before != taps.pad || after != taps.pad || overhangs)
    fail("it pads its input{}, and only a convolution may, equally on both sides; train it without padding",
         overhangs ? " (ceil_mode)" : "");
  if (outputs == 0)
    fail("its kernel spans {} pixels but its input has {}; is the patch size right?", taps.extent(), input);
  return taps;
}

Window read_window(const OnnxNode& node, const Dims& kernel, const Shape& input) {
  return {read_taps(node, kernel, 0, input.height), read_taps(node, kernel, 1, input.width)};
}

/// `count` numbers from a constant that holds that many, or one.
std::vector<float> spread(const Constant& constant, int64_t count) {
  if (constant.values.size() == 1) return std::vector(count, constant.values[0]);
  if (std::ssize(constant.values) != count)
    fail("it has {} parameters for {} channels", constant.values.size(), count);
  return constant.values;
}

/// Weights as (outputs, taps, inputs), from `at(output, input * taps + tap)`, which is ONNX's order.
template <class At>
std::vector<float> channels_last(int64_t outputs, int64_t inputs, int64_t taps, At at) {
  std::vector<float> weights;
  weights.reserve(outputs * taps * inputs);
  for (int64_t output = 0; output < outputs; ++output) {
    for (int64_t tap = 0; tap < taps; ++tap) {
      for (int64_t input = 0; input < inputs; ++input) weights.push_back(at(output, input * taps + tap));
    }
  }
  return weights;
}

Window covering(const Shape& shape) {
  return {{static_cast<int>(shape.height)}, {static_cast<int>(shape.width)}};
}

Importer::Importer(const onnx::ModelProto& proto, std::optional<int64_t> patch_side) : graph_(proto.graph()) {
  if (graph_.node_size() > kMaxNodes)
    fail("it has {} nodes, over the limit of {}", graph_.node_size(), kMaxNodes);
  for (const auto& opset : proto.opset_import()) {
    if (is_standard(opset.domain())) opset_ = opset.version();
  }
  refuse_unknown_operators();
  for (const auto& tensor : graph_.initializer()) keep(tensor.name(), read_constant(tensor));
  read_input(patch_side);
  for (const auto& each : graph_.node()) {
    const OnnxNode node(each);
    try {
      import(node);
    } catch (const Error& error) {
      fail("layer '{}' ({}): {}", node.name(), node.op(), error.what());
    }
  }
}

void Importer::refuse_unknown_operators() const {
  std::set<std::string> seen;
  std::vector<std::string> unknown;
  for (const auto& node : graph_.node()) {
    const std::string op = is_standard(node.domain()) ? node.op_type() : node.domain() + "." + node.op_type();
    if (!handlers().contains(op) && seen.insert(op).second) {
      unknown.push_back(fmt::format("{} (layer '{}')", op, OnnxNode(node).name()));
    }
  }
  if (unknown.empty()) return;
  std::vector<std::string> known;
  for (const auto& [op, handler] : handlers()) {
    if (handler != nullptr) known.push_back(op);
  }
  fail("unsupported operator{} {}; a model may use {}", unknown.size() > 1 ? "s" : "", join(unknown, ", "),
       join(known, ", "));
}

void Importer::read_input(std::optional<int64_t> patch_side) {
  std::vector<const onnx::ValueInfoProto*> inputs;
  for (const auto& input : graph_.input()) {
    if (!constants_.contains(input.name())) inputs.push_back(&input);
  }
  if (inputs.size() != 1 || graph_.output_size() != 1) {
    fail("it has {} and {}; a patch classifier has one of each", counted(std::ssize(inputs), "input"),
         counted(graph_.output_size(), "output"));
  }
  const auto& type = inputs[0]->type().tensor_type();
  Dims dims;
  for (const auto& dim : type.shape().dim()) dims.push_back(dim.dim_value());  // 0 where it is left open
  if (type.elem_type() != onnx::TensorProto::FLOAT || dims.size() != 4 || dims[1] != 3 || dims[0] > 1 << 16) {
    fail("its input must be float32, of shape (batch, 3, height, width)");
  }
  for (int64_t* side : {&dims[2], &dims[3]}) {
    if (*side <= 0 && !patch_side) fail("its input has no fixed size; give the side of a patch with --patch");
    if (*side <= 0) *side = *patch_side;
    if (patch_side && *side != *patch_side)
      fail("its patches are {} pixels, not {}; drop --patch", *side, *patch_side);
    if (*side < 1 || *side > kMaxPatch)
      fail("its patch side of {} is outside the limit of {} pixels", *side, kMaxPatch);
  }
  batch_ = std::max<int64_t>(1, dims[0]);
  shapes_ = {{dims[2], dims[3], 3}};
  values_[inputs[0]->name()] = {0, image_dims(0)};
}

void Importer::import(const OnnxNode& node) {
  if (node.op() == "Shape") {
    const bool of_value = values_.contains(node.input(0));
    return keep(node.output(), shape_of(node, of_value ? value(node, 0).dims : constant(node, 0).dims));
  }
  std::vector<const Constant*> known;
  for (int i = 0; i < node.input_count() && constants_.contains(node.has_input(i) ? node.input(i) : "");
       ++i) {
    known.push_back(&constant(node, i));
  }
  if (std::ssize(known) == node.input_count()) return keep(node.output(), fold(node, known));
  const Handler handler = handlers().find(node.op())->second;
  if (handler == nullptr) fail("this operator is supported only on shapes and constants");
  const int first = network_.output();
  values_[node.output()] = (this->*handler)(node);
  for (int i = first; i < network_.output(); ++i)
    network_.layers[i].output =
        i + 1 == network_.output() ? node.output() : fmt::format("{} ({})", node.output(), i - first);
}

void Importer::count_values(int64_t count) {
  values_held_ += count;
  if (values_held_ > kMaxValues)
    fail("the model unpacks to more than the limit of {} MiB", kMaxModelBytes >> 20);
}

void Importer::keep(const std::string& name, Constant constant) {
  count_values(std::ssize(constant.values));
  if (!std::ranges::all_of(constant.values, [](float value) { return std::isfinite(value); }))
    fail("the tensor '{}' holds NaN or infinity; did the training that made it diverge?", name);
  constants_[name] = std::move(constant);
}

const Value& Importer::value(const OnnxNode& node, int i) const {
  const auto found = values_.find(node.input(i));
  if (found == values_.end()) fail("its input '{}' does not come from the patch", node.input(i));
  return found->second;
}

const Constant& Importer::constant(const OnnxNode& node, int i) const {
  const auto found = constants_.find(node.input(i));
  if (found == constants_.end()) fail("its input '{}' must be a constant", node.input(i));
  return found->second;
}

Dims Importer::image_dims(int tensor) const {
  const Shape& shape = shapes_[tensor];
  return {batch_, shape.channels, shape.height, shape.width};
}

int Importer::add(Layer layer) {
  if (const auto* conv = std::get_if<Conv>(&layer.op)) count_values(std::ssize(conv->weights));
  const int64_t channels = shapes_.emplace_back(output_shape(layer, shapes_)).channels;
  if (channels < 1 || channels > kMaxChannels)
    fail("its {} channels are outside the limit of {}", channels, kMaxChannels);
  return network_.add(std::move(layer));
}

/// Gives each feature of a flattened map a channel of its own, for layers that treat features separately.
Value Importer::with_features_as_channels(const std::string& name, Value value) {
  const Shape shape = shapes_[value.tensor];
  const int64_t taps = shape.height * shape.width;
  if (taps == 1 || value.dims == image_dims(value.tensor)) return value;
  if (shape.size() > kMaxChannels || shape.size() * taps > kMaxValues) {
    fail("it works on {} flattened features, over the limit; put a dense layer first", shape.size());
  }
  Conv pick{covering(shape), static_cast<int>(shape.channels)};
  pick.weights = channels_last(shape.size(), 1, taps,
                               [&](int64_t o, int64_t tap) { return o % taps == tap ? 1.0F : 0.0F; });
  pick.bias.resize(shape.size());
  value.tensor = add({name + " (flatten)", std::move(pick), {value.tensor}});
  return value;
}

Value Importer::image(const OnnxNode& node) {
  if (value(node, 0).dims.size() != 4) fail("its input is not an image");
  return with_features_as_channels(node.name(), value(node, 0));
}

Value Importer::conv(const OnnxNode& node) {
  const Value input = image(node);
  const Constant& weights = constant(node, 1);
  const Dims& dims = weights.dims;  // (outputs, inputs / groups, height, width)
  const int64_t groups = node.integer("group", 1);
  if (dims.size() != 4 || weights.values.empty() || groups < 1 || dims[0] % groups != 0 ||
      dims[1] * groups != input.dims[1]) {
    fail("its weights do not fit its {} input channels", input.dims[1]);
  }
  Conv op{read_window(node, {dims[2], dims[3]}, shapes_[input.tensor]), static_cast<int>(groups)};
  const int64_t each = dims[1] * dims[2] * dims[3];
  op.weights = channels_last(dims[0], dims[1], dims[2] * dims[3],
                             [&](int64_t o, int64_t i) { return weights.values[o * each + i]; });
  op.bias = node.has_input(2) ? spread(constant(node, 2), dims[0]) : std::vector<float>(dims[0]);
  const int tensor = add({node.name(), std::move(op), {input.tensor}});
  return {tensor, image_dims(tensor)};
}

Value Importer::pool(const OnnxNode& node) {
  const Value input = image(node);
  const Window window = read_window(node, node.integers("kernel_shape", {}), shapes_[input.tensor]);
  const int tensor = add({node.name(), Pool{window, node.op() == "AveragePool"}, {input.tensor}});
  return {tensor, image_dims(tensor)};
}

Value Importer::dense(const OnnxNode& node) {
  const Value input = value(node, 0);
  const Shape shape = shapes_[input.tensor];
  const Constant& matrix = constant(node, 1);
  const bool transposed = node.integer("transB", 0) != 0;
  if (input.dims.size() != 2 || node.integer("transA", 0) != 0)
    fail("its input must be flat: (batch, features)");
  if (matrix.dims.size() != 2 || matrix.dims[transposed ? 1 : 0] != shape.size()) {
    fail("its weights do not fit its {} features; is the patch size right?", shape.size());
  }
  const int64_t outputs = matrix.dims[transposed ? 0 : 1];
  const float alpha = node.real("alpha", 1);
  Conv op{covering(shape)};
  op.weights = channels_last(outputs, shape.channels, shape.height * shape.width, [&](int64_t o, int64_t i) {
    return alpha * matrix.values[transposed ? o * shape.size() + i : i * outputs + o];
  });
  if (node.has_input(2) && constant(node, 2).values.size() > 1 && constant(node, 2).dims.back() != outputs)
    fail("its bias differs from one patch of a batch to the next");
  op.bias = node.has_input(2) ? spread(constant(node, 2), outputs) : std::vector<float>(outputs);
  for (float& bias : op.bias) bias *= node.real("beta", 1);
  return {add({node.name(), std::move(op), {input.tensor}}), {batch_, outputs}};
}

Value Importer::batch_norm(const OnnxNode& node) {
  if (node.integer("training_mode", 0) != 0 || node.output_count() > 1)
    fail("it is in training mode; call model.eval() before exporting");
  const Value input = with_features_as_channels(node.name(), value(node, 0));
  const int64_t channels = shapes_[input.tensor].channels;
  Pointwise op{spread(constant(node, 1), channels), spread(constant(node, 2), channels)};
  const std::vector<float> mean = spread(constant(node, 3), channels);
  const std::vector<float> variance = spread(constant(node, 4), channels);
  for (int64_t c = 0; c < channels; ++c) {
    op.scale[c] /= std::sqrt(variance[c] + node.real("epsilon", 1e-5F));
    op.shift[c] -= mean[c] * op.scale[c];
    if (!std::isfinite(op.shift[c])) fail("one of its variances is not positive");
  }
  return {add({node.name(), std::move(op), {input.tensor}}), input.dims};
}

Value Importer::activation(const OnnxNode& node) {
  const Value input = value(node, 0);
  Activation function{Activation::relu, node.op() == "LeakyRelu" ? node.real("alpha", 0.01F) : 0};
  if (node.op() == "Tanh") function.kind = Activation::tanh;
  if (node.op() == "Sigmoid") function.kind = Activation::sigmoid;
  return {
      add({node.name(), Pointwise::uniform(shapes_[input.tensor].channels, 1, 0, function), {input.tensor}}),
      input.dims};
}

Value Importer::softmax(const OnnxNode& node) {
  const Value input = with_features_as_channels(node.name(), value(node, 0));
  const Shape shape = shapes_[input.tensor];
  const bool spans_later_axes = opset_ < 13;
  const int64_t axis = normal_axis(node.integer("axis", spans_later_axes ? 1 : -1), std::ssize(input.dims));
  if (axis != std::min<int64_t>(1, std::ssize(input.dims) - 1) || input.dims[axis] != shape.channels ||
      (spans_later_axes && shape.size() != shape.channels))
    fail("it must run over the channels alone");
  return {add({node.name(), Softmax{node.op() == "LogSoftmax"}, {input.tensor}}), input.dims};
}

Value Importer::arithmetic(const OnnxNode& node) {
  const Arithmetic kind = arithmetic_of(node).value();
  for (const int i : {0, 1}) {
    if (constants_.contains(node.input(i))) return with_constant(node, kind, i);
  }
  Value a = value(node, 0);
  Value b = value(node, 1);
  if (a.dims != b.dims) fail("its two inputs differ in shape, and only constants can be broadcast");
  if (shapes_[a.tensor] != shapes_[b.tensor]) {
    a = with_features_as_channels(node.name(), a);
    b = with_features_as_channels(node.name(), b);
  }
  return {add({node.name(), Binary{kind}, {a.tensor, b.tensor}}), a.dims};
}

Value Importer::with_constant(const OnnxNode& node, Arithmetic kind, int constant_at) {
  Value input = value(node, 1 - constant_at);
  const Constant& numbers = constant(node, constant_at);
  const int64_t count = std::ssize(numbers.values);
  const int64_t channel_axis = 1 - (std::ssize(input.dims) - std::ssize(numbers.dims));
  if (channel_axis > 1) fail("its constant has more dimensions than its input");
  if (count != 1) {
    if (channel_axis < 0 || input.dims.size() < 2 || numbers.dims[channel_axis] != count) {
      fail("its constant varies across the patch, so the network cannot slide over a tile");
    }
    input = with_features_as_channels(node.name(), input);
  }
  const int64_t channels = shapes_[input.tensor].channels;
  const std::vector<float> c = spread(numbers, channels);
  Pointwise op = Pointwise::uniform(channels, 1, 0);
  for (int64_t i = 0; i < channels; ++i) {
    if (kind == Arithmetic::multiply) {
      op.scale[i] = c[i];
    } else if (kind == Arithmetic::divide && constant_at == 1) {
      if (c[i] == 0) fail("it divides by zero");
      op.scale[i] = 1 / c[i];
    } else {
      op.shift[i] = kind == Arithmetic::subtract && constant_at == 1 ? -c[i] : c[i];
      if (kind == Arithmetic::subtract && constant_at == 0) op.scale[i] = -1;
      if (kind == Arithmetic::divide) op.scale[i] = 0;  // the numerator, as a tensor
    }
  }
  int tensor = add({node.name(), std::move(op), {input.tensor}});
  if (kind == Arithmetic::divide && constant_at == 0)
    tensor = add({node.name(), Binary{kind}, {tensor, input.tensor}});
  return {tensor, input.dims};
}

Value Importer::reshape(const OnnxNode& node) {
  const Value& input = value(node, 0);
  const Dims dims = reshaped(node, input.dims, node.has_input(1) ? &constant(node, 1) : nullptr);
  const int64_t features = shapes_[input.tensor].size();
  const auto without_ones = [](Dims all) {
    std::erase(all, 1);
    return all;
  };
  const bool flat =
      without_ones(dims) == without_ones({batch_, features}) && (dims.size() < 2 || dims[1] == features);
  if (!flat && dims != image_dims(input.tensor)) fail("only flattening to (batch, features) is supported");
  return {input.tensor, dims};
}

Value Importer::identity(const OnnxNode& node) {
  if (node.integer("to", onnx::TensorProto::FLOAT) != onnx::TensorProto::FLOAT)
    fail("only a cast to float32 is supported");
  if (node.has_input(2) && spread(constant(node, 2), 1)[0] != 0) {
    fail("it is in training mode; call model.eval() before exporting");
  }
  return value(node, 0);
}

Model Importer::finish() && {
  const auto found = values_.find(graph_.output(0).name());
  if (found == values_.end()) fail("its output does not depend on its input");
  const int output = with_features_as_channels("output", found->second).tensor;
  if (const Shape& shape = shapes_[output]; shape.size() != shape.channels) {
    fail("it gives a {} x {} map for one patch; a patch classifier gives one answer", shape.width,
         shape.height);
  }
  return {pruned(std::move(network_), output), {shapes_[0].width, shapes_[0].height}};
}

}  // namespace

Model import_graph(const onnx::ModelProto& proto, std::optional<int64_t> patch_side) {
  return Importer(proto, patch_side).finish();
}

}  // namespace oncoscale::nn
