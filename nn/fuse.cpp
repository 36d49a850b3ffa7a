#include "nn/fuse.hpp"

namespace oncoscale::nn {
namespace {

/// Makes `first` compute `second` of its own output, if it can. `weights` has a run of values for each
/// channel.
bool absorb_next(std::vector<float>& weights, std::vector<float>& bias, Activation& activation,
                 const Pointwise& second) {
  if (activation.kind != Activation::none) return false;
  const std::size_t each = weights.size() / bias.size();
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i] *= second.scale[i / each];
  for (std::size_t c = 0; c < bias.size(); ++c) bias[c] = bias[c] * second.scale[c] + second.shift[c];
  activation = second.activation;
  return true;
}

bool absorb_previous(Conv& conv, const Pointwise& first) {
  if (first.activation.kind != Activation::none || conv.window.padded()) return false;
  const std::size_t outputs = conv.bias.size();
  const std::size_t each = conv.weights.size() / outputs;
  const std::size_t group_inputs = first.scale.size() / conv.groups;
  for (std::size_t output = 0; output < outputs; ++output) {
    const std::size_t first_channel = output / (outputs / conv.groups) * group_inputs;
    double bias = conv.bias[output];
    for (std::size_t i = 0; i < each; ++i) {
      float& weight = conv.weights[output * each + i];
      const std::size_t channel = first_channel + i % group_inputs;
      bias += static_cast<double>(weight) * first.shift[channel];
      weight *= first.scale[channel];
    }
    conv.bias[output] = static_cast<float>(bias);
  }
  return true;
}

/// Makes `layer` do the work of `previous` too, which it alone reads.
bool merge(Layer& previous, Layer& layer) {
  auto* earlier_conv = std::get_if<Conv>(&previous.op);
  auto* earlier_pointwise = std::get_if<Pointwise>(&previous.op);
  if (const auto* pointwise = std::get_if<Pointwise>(&layer.op)) {
    const bool absorbed =
        (earlier_conv != nullptr &&
         absorb_next(earlier_conv->weights, earlier_conv->bias, earlier_conv->activation, *pointwise)) ||
        (earlier_pointwise != nullptr && absorb_next(earlier_pointwise->scale, earlier_pointwise->shift,
                                                     earlier_pointwise->activation, *pointwise));
    if (absorbed) {
      previous.output = layer.output;
      layer = std::move(previous);
    }
    return absorbed;
  }
  auto* conv = std::get_if<Conv>(&layer.op);
  if (conv == nullptr || earlier_pointwise == nullptr || !absorb_previous(*conv, *earlier_pointwise))
    return false;
  layer.inputs = previous.inputs;
  return true;
}

std::vector<int> count_readers(const Network& network) {
  std::vector<int> readers(network.layers.size() + 1);
  for (const Layer& layer : network.layers) {
    for (const int input : layer.inputs) ++readers[input];
  }
  return readers;
}

}  // namespace

Network activated_early(Network network) {
  const std::vector<int> readers = count_readers(network);
  for (Layer& layer : network.layers) {
    const auto* op = std::get_if<Pointwise>(&layer.op);
    const int input = layer.inputs.front();
    if (op == nullptr || !op->only_activates() || !op->activation.only_clamps() || input == 0 ||
        readers[input] != 1)
      continue;
    Layer& previous = network.layers[input - 1];
    if (const auto* pool = std::get_if<Pool>(&previous.op); pool != nullptr && !pool->average) {
      std::swap(previous.op, layer.op);
      previous.output = layer.output;  // the maximum's range serves for what it is taken of
    }
  }
  return network;
}

Network fused(Network network) {
  const std::vector<int> readers = count_readers(network);
  for (Layer& layer : network.layers) {
    const int input = layer.inputs.front();
    if (layer.inputs.size() == 1 && input > 0 && readers[input] == 1) merge(network.layers[input - 1], layer);
  }
  const int output = network.output();
  return pruned(std::move(network), output);
}

}  // namespace oncoscale::nn
