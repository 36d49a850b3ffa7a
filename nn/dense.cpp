#include "nn/dense.hpp"

#include <algorithm>
#include <numeric>

#include "core/error.hpp"
#include "nn/calibration.hpp"
#include "nn/fuse.hpp"

namespace oncoscale::nn {
namespace {

/// For each tensor, the distance in input pixels between its neighbouring elements along one axis.
std::vector<int64_t> pitches(const Network& network, Size patch, Taps Window::*axis) {
  const std::vector<Shape> shapes = tensor_shapes(network, patch);
  std::vector<int64_t> pitch{1};
  for (const Layer& layer : network.layers) {
    const int64_t a = pitch[layer.inputs.front()];
    const int64_t b = pitch[layer.inputs.back()];
    const Shape& shape = shapes[pitch.size()];
    if (a != b && (axis == &Window::x ? shape.width : shape.height) > 1) {
      fail("layer '{}' joins branches of different strides, so it cannot be converted exactly", layer.name);
    }
    pitch.push_back(std::gcd(a, b) * (layer.window().*axis).stride);
    if (pitch.back() > 1 << 20) fail("layer '{}' has a stride far larger than its patch", layer.name);
  }
  return pitch;
}

/// In the dense network, a tensor of pitch p has an element every gcd(p, stride) input pixels.
void spread_taps(Network& network, Size patch, Taps Window::*axis, int64_t stride) {
  const std::vector<int64_t> pitch = pitches(network, patch, axis);
  const auto dense_pitch = [&](std::size_t tensor) { return std::gcd(pitch[tensor], stride); };
  for (std::size_t i = 0; i < network.layers.size(); ++i) {
    Layer& layer = network.layers[i];
    const int input = layer.inputs.front();
    if (dense_pitch(input) != dense_pitch(layer.inputs.back())) {
      fail("layer '{}' joins branches of different strides; use --stride 1", layer.name);
    }
    std::visit(
        [&](auto& op) {
          if constexpr (requires { op.window; }) {
            Taps& taps = op.window.*axis;
            taps.dilation =
                taps.count == 1 ? 1 : static_cast<int>(taps.dilation * pitch[input] / dense_pitch(input));
            taps.stride = static_cast<int>(dense_pitch(i + 1) / dense_pitch(input));
          }
        },
        layer.op);
  }
}

Network from_bytes(const Network& classifier, const Conventions& conventions) {
  Network network;
  if (conventions.bgr)
    network.add({"to BGR", Conv{{}, 1, {0, 0, 1, 0, 1, 0, 1, 0, 0}, {0, 0, 0}}, {0}, "(BGR)"});
  Pointwise input;
  for (std::size_t c = 0; c < 3; ++c) {
    input.scale.push_back(conventions.scale.at(c));
    input.shift.push_back(conventions.shift.at(c) + kByteOffset * conventions.scale.at(c));
  }
  const int first = network.add({"input", std::move(input), {network.output()}, "(input)"});
  for (Layer layer : classifier.layers) {
    for (int& tensor : layer.inputs) tensor += first;
    network.add(std::move(layer));
  }
  return network;
}

}  // namespace

void end_in_probabilities(Network& network, int64_t outputs, Conventions::Outputs meaning) {
  using enum Conventions::Outputs;
  if (auto* softmax = std::get_if<Softmax>(&network.layers.back().op)) softmax->logarithm = false;
  if (meaning == probabilities || (meaning == automatic && ends_in_probabilities(network))) return;
  if (std::holds_alternative<Softmax>(network.layers.back().op)) return;
  Layer last{"probability", Softmax{}, {network.output()}, "(probability)"};
  if (outputs == 1) last.op = Pointwise::uniform(1, 1, 0, {Activation::sigmoid});
  network.add(std::move(last));
}

std::optional<Size> native_strides(const Network& network, Size patch) {
  std::vector<Size> pitch{{1, 1}};
  for (const Layer& layer : network.layers) {
    const Size in = pitch[layer.inputs.front()];
    if (in != pitch[layer.inputs.back()] || std::max(in.width, in.height) > patch.area()) return std::nullopt;
    pitch.push_back({in.width * layer.window().x.stride, in.height * layer.window().y.stride});
  }
  return pitch.back();
}

int64_t network_stride(const Model& model) {
  return std::gcd(pitches(model.network, model.patch, &Window::x).back(),
                  pitches(model.network, model.patch, &Window::y).back());
}

bool ends_in_probabilities(const Network& network) {
  for (int tensor = network.output(); tensor > 0; tensor = network.layers[tensor - 1].inputs[0]) {
    const auto& op = network.layers[tensor - 1].op;
    if (const auto* softmax = std::get_if<Softmax>(&op))
      return !softmax->logarithm || tensor == network.output();
    const auto* pointwise = std::get_if<Pointwise>(&op);
    if (pointwise == nullptr) return false;
    if (pointwise->activation.kind != Activation::none)
      return pointwise->activation.kind == Activation::sigmoid;
    // Look through what keeps a probability one, such as 1 - p.
    for (std::size_t c = 0; c < pointwise->scale.size(); ++c) {
      const auto [least, greatest] =
          std::minmax({pointwise->shift[c], pointwise->shift[c] + pointwise->scale[c]});
      if (least < 0 || greatest > 1) return false;
    }
  }
  return false;
}

DenseNetwork to_dense(const Model& model, const Conventions& conventions, int64_t stride) {
  for (const Layer& layer : model.network.layers) {
    if (layer.window().padded())
      fail(
          "layer '{}': it pads its input. A padded network sees a blank border round every patch, so it "
          "cannot be converted exactly to run over whole tiles; train it without padding",
          layer.name);
  }
  if (const int64_t full = network_stride(model); stride < 1 || full % stride != 0) {
    fail("the output stride must divide the network's stride, which is {}; {} does not", full, stride);
  }
  const int64_t outputs = tensor_shapes(model.network, model.patch).back().channels;
  if (conventions.output_index < 0 || conventions.output_index >= outputs) {
    fail("there is no class {}: the outputs are numbered 0 to {}", conventions.output_index, outputs - 1);
  }
  Network network = from_bytes(model.network, conventions);
  end_in_probabilities(network, outputs, conventions.outputs);
  spread_taps(network, model.patch, &Window::y, stride);
  spread_taps(network, model.patch, &Window::x, stride);
  DenseNetwork dense{fused(activated_early(fused(std::move(network)))), model.patch, stride,
                     conventions.output_index};
  dense.ranges = stored_ranges(model, conventions, dense.network);
  return dense;
}

}  // namespace oncoscale::nn
