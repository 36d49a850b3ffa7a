#include "nn/network.hpp"

#include <fmt/format.h>

#include <array>

namespace oncoscale::nn {
namespace {

std::string describe(const Window& window) {
  std::string text = fmt::format("{}x{}", window.y.count, window.x.count);
  const auto add = [&](const char* name, int y, int x) {
    if (y != 1 || x != 1)
      text += y == x ? fmt::format(", {} {}", name, y) : fmt::format(", {} {}x{}", name, y, x);
  };
  add("stride", window.y.stride, window.x.stride);
  add("dilation", window.y.dilation, window.x.dilation);
  return text;
}

std::string describe(Activation activation) {
  constexpr std::array kNames{"", "ReLU", "tanh", "sigmoid"};
  return activation.slope != 0 ? "leaky ReLU" : kNames.at(activation.kind);
}

std::string then(const std::string& first, Activation activation) {
  return activation.kind == Activation::none ? first : first + ", " + describe(activation);
}

}  // namespace

Pointwise Pointwise::uniform(int64_t channels, float scale, float shift, Activation activation) {
  return {std::vector<float>(channels, scale), std::vector<float>(channels, shift), activation};
}

bool Pointwise::only_activates() const {
  return std::ranges::count(scale, 1.0F) == std::ssize(scale) &&
         std::ranges::count(shift, 0.0F) == std::ssize(shift);
}

Window Layer::window() const {
  if (const auto* conv = std::get_if<Conv>(&op)) return conv->window;
  if (const auto* pool = std::get_if<Pool>(&op)) return pool->window;
  return {};
}

std::string Layer::describe() const {
  return std::visit(
      Overloaded{
          [](const Conv& conv) {
            const std::string groups = conv.groups > 1 ? fmt::format(", {} groups", conv.groups) : "";
            return then("convolution " + nn::describe(conv.window) + groups, conv.activation);
          },
          [](const Pool& pool) {
            return (pool.average ? "average pool " : "max pool ") + nn::describe(pool.window);
          },
          [](const Pointwise& p) {
            const bool lone = p.only_activates() && p.activation.kind != Activation::none;
            return lone ? nn::describe(p.activation) : then("scale and shift", p.activation);
          },
          [](const Softmax& softmax) { return std::string(softmax.logarithm ? "log softmax" : "softmax"); },
          [](const Binary& binary) {
            constexpr std::array kNames{"add", "subtract", "multiply", "divide"};
            return std::string(kNames.at(static_cast<std::size_t>(binary.arithmetic)));
          }},
      op);
}

int Network::add(Layer layer) {
  layers.push_back(std::move(layer));
  return output();
}

Shape output_shape(const Layer& layer, const std::vector<Shape>& tensors) {
  // Densely run branches can differ in size, when one leaves pixels over. They are aligned at the top left.
  const Shape& a = tensors[layer.inputs.front()];
  const Shape& b = tensors[layer.inputs.back()];
  const Window window = layer.window();
  const auto* conv = std::get_if<Conv>(&layer.op);
  return {window.y.outputs(std::min(a.height, b.height)), window.x.outputs(std::min(a.width, b.width)),
          conv != nullptr ? std::ssize(conv->bias) : a.channels};
}

std::vector<Shape> tensor_shapes(const Network& network, Size input) {
  std::vector<Shape> tensors{{input.height, input.width, 3}};
  for (const Layer& layer : network.layers) tensors.push_back(output_shape(layer, tensors));
  return tensors;
}

Network pruned(Network network, int tensor) {
  std::vector<bool> needed(network.layers.size() + 1);
  needed[tensor] = true;
  for (int t = tensor; t > 0; --t) {
    if (!needed[t]) continue;
    for (const int input : network.layers[t - 1].inputs) needed[input] = true;
  }
  Network kept;
  std::vector<int> renumbered(needed.size());
  for (int t = 1; t <= tensor; ++t) {
    if (!needed[t]) continue;
    Layer& layer = network.layers[t - 1];
    for (int& input : layer.inputs) input = renumbered[input];
    renumbered[t] = kept.add(std::move(layer));
  }
  return kept;
}

int64_t parameter_count(const Network& network) {
  int64_t count = 0;
  for (const Layer& layer : network.layers) {
    if (const auto* conv = std::get_if<Conv>(&layer.op))
      count += std::ssize(conv->weights) + std::ssize(conv->bias);
  }
  return count;
}

int64_t multiply_adds(const Network& network, Size input) {
  const std::vector<Shape> tensors = tensor_shapes(network, input);
  int64_t count = 0;
  for (std::size_t i = 0; i < network.layers.size(); ++i) {
    if (const auto* conv = std::get_if<Conv>(&network.layers[i].op)) {
      count += std::ssize(conv->weights) * tensors[i + 1].height * tensors[i + 1].width;
    }
  }
  return count;
}

}  // namespace oncoscale::nn
