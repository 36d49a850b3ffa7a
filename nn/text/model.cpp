#include "nn/text/model.hpp"

#include <onnx.pb.h>

#include "core/text.hpp"
#include "nn/onnx_writing.hpp"
#include "nn/text/network.hpp"

namespace oncoscale::nn {

namespace {

/// Calls visit(index in ONNX's (filter, embedding, tap), index among our parameters) for the filters of one
/// width.
template <class Visit>
void for_each_weight(const TextShape& shape, std::size_t which, Visit visit) {
  const int64_t width = shape.widths[which];
  const int64_t first = std::reduce(shape.widths.begin(), shape.widths.begin() + static_cast<int64_t>(which));
  const int64_t each_tap = shape.filters * shape.embedding;
  for (int64_t i = 0; i < width * each_tap; ++i) visit(i, (first + i % width) * each_tap + i / width);
}

class Constants {
 public:
  explicit Constants(const onnx::GraphProto& graph) {
    for (const onnx::TensorProto& tensor : graph.initializer()) by_name_[tensor.name()] = &tensor;
  }

  [[nodiscard]] bool has(const std::string& name) const { return by_name_.contains(name); }

  [[nodiscard]] int64_t dim(const std::string& name, int axis, int64_t most) const {
    if (!has(name) || by_name_.at(name)->dims_size() <= axis) refuse(name);
    const int64_t size = by_name_.at(name)->dims(axis);
    if (size < 1 || size > most) refuse(name);
    return size;
  }

  [[nodiscard]] std::vector<float> values(const std::string& name, int64_t count) const {
    if (!has(name) || by_name_.at(name)->raw_data().size() != count * sizeof(float)) refuse(name);
    std::vector<float> all(count);
    std::memcpy(all.data(), by_name_.at(name)->raw_data().data(), count * sizeof(float));
    if (!std::ranges::all_of(all, [](float value) { return std::isfinite(value); })) refuse(name);
    return all;
  }

 private:
  [[noreturn]] static void refuse(const std::string& name) {
    fail("its weights '{}' are missing, damaged or of another shape", name);
  }

  std::map<std::string, const onnx::TensorProto*> by_name_;
};

}  // namespace

Bytes to_onnx(const TextModel& model) {
  const TextShape& shape = model.shape;
  const std::span<const float> all(model.parameters);
  onnx::ModelProto proto = begin_onnx(model.metadata);
  onnx::GraphProto& graph = *proto.mutable_graph();
  graph.set_name(kTextGraphName);
  declare(*graph.add_input(), "tokens", {1});
  auto& input = *graph.mutable_input(0)->mutable_type()->mutable_tensor_type();
  input.set_elem_type(onnx::TensorProto::INT64);
  input.mutable_shape()->mutable_dim(1)->set_dim_param("length");
  declare(*graph.add_output(), "probabilities", {shape.classes});

  std::vector<float> table(all.begin() + shape.table_at(), all.end());
  for (int64_t row = 0; shape.normalises && row < shape.vocabulary; ++row)
    normalise_row(std::span(table).subspan(row * shape.embedding, shape.embedding));
  add_node(graph, "Gather",
           {add_constant(graph, "table", {shape.vocabulary, shape.embedding}, table), "tokens"}, "embedded");
  set(add_node(graph, "Transpose", {"embedded"}, "text"), "perm", {0, 2, 1});
  std::vector<std::string> maxima;
  for (std::size_t i = 0; i < shape.widths.size(); ++i) {
    const auto named = [&](const char* what) { return fmt::format("{}_{}", what, i); };
    std::vector<float> weights(shape.filters * shape.embedding * shape.widths[i]);
    for_each_weight(shape, i, [&](int64_t theirs, int64_t ours) { weights[theirs] = all[ours]; });
    add_node(
        graph, "Conv",
        {"text",
         add_constant(graph, named("filters"), {shape.filters, shape.embedding, shape.widths[i]}, weights),
         add_constant(graph, named("bias"), {shape.filters},
                      all.subspan(shape.feature_bias_at() + i * shape.filters, shape.filters))},
        named("responses"));
    onnx::NodeProto& max =
        add_node(graph, "ReduceMax", {named("responses")}, maxima.emplace_back(named("maxima")));
    set(max, "axes", {2});
    set_integer(max, "keepdims", 0);
  }
  set_integer(add_node(graph, "Concat", maxima, "maxima"), "axis", 1);
  add_node(graph, "Relu", {"maxima"}, "features");
  set_integer(add_node(graph, "Gemm",
                       {"features",
                        add_constant(graph, "dense", {shape.classes, shape.features()},
                                     all.subspan(shape.dense_at(), shape.classes * shape.features())),
                        add_constant(graph, "class_bias", {shape.classes},
                                     all.subspan(shape.class_bias_at(), shape.classes))},
                       "logits"),
              "transB", 1);
  set_integer(add_node(graph, "Softmax", {"logits"}, "probabilities"), "axis", 1);
  return proto.SerializeAsString();
}

std::optional<TextModel> parse_text_model(std::string_view onnx) {
  onnx::ModelProto proto;
  if (!proto.ParseFromArray(onnx.data(), static_cast<int>(onnx.size())) ||
      proto.graph().name() != kTextGraphName)
    return std::nullopt;
  const Constants constants(proto.graph());
  const int64_t most = std::ssize(onnx);
  TextModel model{{constants.dim("table", 0, most),
                   constants.dim("table", 1, most),
                   constants.dim("filters_0", 0, most),
                   constants.dim("dense", 0, TextShape::kMaxClasses),
                   {},
                   false}};
  TextShape& shape = model.shape;
  std::vector<float> biases;
  for (std::size_t i = 0; constants.has(fmt::format("filters_{}", i)); ++i) {
    const std::string name = fmt::format("filters_{}", i);
    shape.widths.push_back(static_cast<int>(constants.dim(name, 2, TextShape::kMaxWidth)));
    const std::vector<float> weights =
        constants.values(name, shape.filters * shape.embedding * shape.widths[i]);
    model.parameters.resize(shape.dense_at());
    for_each_weight(shape, i,
                    [&](int64_t theirs, int64_t ours) { model.parameters[ours] = weights[theirs]; });
    std::ranges::copy(constants.values(fmt::format("bias_{}", i), shape.filters), std::back_inserter(biases));
  }
  const auto append = [&](const std::vector<float>& more) {
    model.parameters.insert(model.parameters.end(), more.begin(), more.end());
  };
  append(constants.values("dense", shape.classes * shape.features()));
  append(biases);
  append(constants.values("class_bias", shape.classes));
  append(constants.values("table", shape.vocabulary * shape.embedding));
  for (const auto& entry : proto.metadata_props()) model.metadata[entry.key()] = entry.value();
  return model;
}

}  // namespace oncoscale::nn
