#include "nn/train/graph.hpp"

#include <algorithm>
#include <cmath>

#include "core/bytes.hpp"
#include "core/error.hpp"
#include "core/hash.hpp"
#include "nn/fuse.hpp"

namespace oncoscale::nn {

namespace {

using Segment = Parameters::Segment;

Window window_of(const Node& node) {
  if (const auto* conv = std::get_if<Convolve>(&node.op)) return conv->window;
  if (const auto* pool = std::get_if<Pool>(&node.op)) return pool->window;
  return {};
}

/// Gives the last node the parameters that have been appended since it was added.
void close_node(Graph& graph) {
  graph.nodes.back().end = std::ssize(graph.parameters.values);
}

void add_convolution(Graph& graph, const Convolve& op, const std::vector<float>& weights,
                     const std::vector<float>& bias) {
  graph.add(op);
  graph.parameters.append(weights, Segment::weights);
  if (op.bias) graph.parameters.append(bias, Segment::offsets);
  close_node(graph);
}

Conv frozen_convolution(const Convolve& op, std::span<const float> own) {
  const std::span<const float> weights = own.first(own.size() - (op.bias ? op.outputs : 0));
  Conv conv{op.window, op.groups, {weights.begin(), weights.end()}, {weights.end(), own.end()}};
  conv.bias.resize(op.outputs);
  return conv;
}

Pointwise frozen_norm(const Normalise& op, std::span<const float> own) {
  const std::size_t channels = own.size() / 4;
  Pointwise result{.activation = {op.relu_after ? Activation::relu : Activation::none}};
  for (std::size_t c = 0; c < channels; ++c) {
    result.scale.push_back(own[c] / std::sqrt(own[3 * channels + c] + Normalise::kEpsilon));
    result.shift.push_back(own[channels + c] - own[2 * channels + c] * result.scale.back());
  }
  return result;
}

/// A loss is far better conditioned on logits, so a last softmax, or a lone output's sigmoid, is taken off.
void end_in_logits(Graph& graph, bool probabilities) {
  Node& last = graph.nodes.back();
  auto* pointwise = std::get_if<Pointwise>(&last.op);
  if (std::holds_alternative<Softmax>(last.op)) {
    graph.nodes.pop_back();
  } else if (probabilities && pointwise != nullptr && pointwise->scale.size() == 1 &&
             pointwise->activation.kind == Activation::sigmoid) {
    pointwise->activation = {};
  } else {
    graph.gives_probabilities = probabilities;
  }
}

}  // namespace

void Parameters::append(const std::vector<float>& more, Segment::Kind kind) {
  segments.push_back({std::ssize(values), std::ssize(values) + std::ssize(more), kind});
  values.insert(values.end(), more.begin(), more.end());
}

void Graph::add(Node::Op op) {
  const int64_t at = std::ssize(parameters.values);
  nodes.push_back({std::move(op), {static_cast<int>(nodes.size())}, at, at});
}

void Graph::convolve(const Convolve& op, Random& random) {
  const int64_t each = output().channels / op.groups * op.window.y.count * op.window.x.count;
  if ((std::ssize(parameters.values) + each * op.outputs) * int64_t{sizeof(float)} >
      kMaxModelBytes - (1 << 20))
    fail<UsageError>("the model would be over the limit of {} MiB; use a smaller --patch",
                     kMaxModelBytes >> 20);
  const double bound = std::sqrt(3 / static_cast<double>(each));  // keeps the variance of its input
  std::vector<float> weights(each * op.outputs);
  for (float& weight : weights) weight = static_cast<float>(random.uniform(-bound, bound));
  add_convolution(*this, op, weights, std::vector<float>(op.outputs));
}

void Graph::dense(int64_t outputs, bool bias, Random& random) {
  const Shape in = output();
  convolve({{{static_cast<int>(in.height)}, {static_cast<int>(in.width)}}, 1, outputs, bias}, random);
}

void Graph::normalise(const Normalise& op) {
  const int64_t channels = output().channels;
  add(op);
  for (const float value : {1.0F, 0.0F}) parameters.append(std::vector(channels, value), Segment::offsets);
  for (const float value : {0.0F, 1.0F}) parameters.append(std::vector(channels, value), Segment::statistics);
  close_node(*this);
}

void Graph::activate(Activation activation) {
  add(Pointwise::uniform(output().channels, 1, 0, activation));
}

std::vector<Shape> Graph::shapes(Size input) const {
  std::vector<Shape> tensors{{input.height, input.width, 3}};
  for (const Node& node : nodes) {
    Shape shape = output_shape({"", Pool{window_of(node)}, node.inputs}, tensors);
    if (const auto* conv = std::get_if<Convolve>(&node.op)) shape.channels = conv->outputs;
    tensors.push_back(shape);
  }
  return tensors;
}

std::uint64_t Graph::hash() const {
  Packer packer;
  packer.put(patch, gives_probabilities, parameters.values);
  for (const Node& node : nodes) packer.put(node.op.index(), window_of(node), node.inputs, node.end);
  return hash_bytes(packer.take());
}

Network freeze(const Graph& graph, std::span<const float> parameters) {
  const std::vector<Shape> shapes = graph.shapes(graph.patch);
  Network network;
  std::vector<int> renumbered{0};
  for (const Node& node : graph.nodes) {
    const std::span<const float> own = parameters.subspan(node.begin, node.end - node.begin);
    std::vector<int> inputs;
    for (const int input : node.inputs) inputs.push_back(renumbered[input]);
    const auto add = [&](auto op) {
      inputs = {network.add({fmt::format("layer{}", network.output() + 1), std::move(op), inputs})};
    };
    std::visit(
        Overloaded{[&](const Convolve& op) { add(frozen_convolution(op, own)); },
                   [&](const Normalise& op) {
                     if (op.relu_before)
                       add(Pointwise::uniform(shapes[node.inputs[0]].channels, 1, 0, {Activation::relu}));
                     add(frozen_norm(op, own));
                   },
                   [](const Dropout&) {}, [&](const auto& op) { add(op); }},
        node.op);
    renumbered.push_back(inputs[0]);
  }
  end_in_probabilities(
      network, shapes.back().channels,
      graph.gives_probabilities ? Conventions::Outputs::probabilities : Conventions::Outputs::logits);
  return fused(std::move(network));
}

Graph thaw(const Model& model, const Conventions& conventions) {
  Graph graph(model.patch);
  if (conventions.bgr) add_convolution(graph, {{}, 1, 3, false}, {0, 0, 1, 0, 1, 0, 1, 0, 0}, {});
  Pointwise input{{}, {conventions.shift.begin(), conventions.shift.end()}};
  for (const float scale : conventions.scale) input.scale.push_back(255 * scale);
  if (!input.only_activates()) graph.add(input);

  std::vector<int> renumbered{static_cast<int>(graph.nodes.size())};
  for (const Layer& layer : fused(model.network).layers) {
    const std::size_t first = graph.nodes.size();
    std::visit(Overloaded{[&](const Conv& conv) {
                            add_convolution(graph, {conv.window, conv.groups, std::ssize(conv.bias)},
                                            conv.weights, conv.bias);
                          },
                          [&](const auto& op) { graph.add(op); }},
               layer.op);
    graph.nodes[first].inputs.clear();
    for (const int tensor : layer.inputs) graph.nodes[first].inputs.push_back(renumbered[tensor]);
    if (const auto* conv = std::get_if<Conv>(&layer.op);
        conv != nullptr && conv->activation.kind != Activation::none)
      graph.add(Pointwise::uniform(std::ssize(conv->bias), 1, 0, conv->activation));
    renumbered.push_back(static_cast<int>(graph.nodes.size()));
  }
  using enum Conventions::Outputs;
  if (!graph.nodes.empty())
    end_in_logits(graph, conventions.outputs == automatic ? ends_in_probabilities(model.network)
                                                          : conventions.outputs == probabilities);
  return graph;
}

}  // namespace oncoscale::nn
