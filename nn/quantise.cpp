#include "nn/quantise.hpp"

#include <numeric>
#include <span>

#include "core/error.hpp"

namespace oncoscale::nn {

namespace {

bool is_max_pool(const Layer& layer) {
  const auto* pool = std::get_if<Pool>(&layer.op);
  return pool != nullptr && !pool->average;
}

std::vector<bool> made_as_bytes(const Network& network) {
  std::vector<bool> bytes(network.layers.size() + 1, true);
  bytes.back() = false;
  for (int tensor = network.output(); tensor > 0; --tensor) {
    const Layer& layer = network.layers[tensor - 1];
    if (std::holds_alternative<Conv>(layer.op) || (is_max_pool(layer) && bytes[tensor])) continue;
    for (const int input : layer.inputs) bytes[input] = false;
  }
  bytes[0] = true;
  for (int tensor = 1; tensor <= network.output(); ++tensor) {
    const Layer& layer = network.layers[tensor - 1];
    const auto* conv = std::get_if<Conv>(&layer.op);
    const bool can =
        conv != nullptr ? conv->activation.only_clamps() : is_max_pool(layer) && bytes[layer.inputs[0]];
    bytes[tensor] = bytes[tensor] && can;
  }
  return bytes;
}

ByteScale scale_of(const std::vector<Range>& ranges, bool from_zero) {
  // Other slides will go past what calibration saw, and clamping costs far more than a coarser step.
  constexpr float kHeadroom = 1.5;
  float widest = 1e-20F;
  for (const Range& range : ranges) widest = std::max(widest, range.high - range.low);
  ByteScale scale;
  for (const Range& range : ranges) {
    const float low = from_zero ? 0 : range.low - (kHeadroom - 1) / 2 * (range.high - range.low);
    const float span = kHeadroom * (range.high - (from_zero ? 0 : range.low));
    scale.low.push_back(low);
    // A channel that never moved gets some room too.
    scale.step.push_back(std::max({span, range.high > range.low ? 0 : widest / 16, std::abs(low) / 16}) /
                         255);
  }
  return scale;
}

/// The least step at which weights fit in bytes and in pairs, with one to spare for each one's rounding.
double least_step(std::span<const double> weights) {
  double greatest = 0;
  for (std::size_t i = 0; i < weights.size(); ++i)
    greatest = std::max({greatest, std::abs(weights[i]), i > 0 ? std::abs(weights[i] + weights[i - 1]) : 0});
  return greatest / (kMaxWeightPair - 2);
}

/// Rounds the taps of each input channel so that their sum stays as true as it can. Neighbouring pixels are
/// alike, so it is the errors' sum that shows in the output.
void round_weights(std::span<const double> exact, std::size_t inputs, std::span<std::int8_t> rounded) {
  std::vector<std::size_t> taps;
  for (std::size_t input = 0; input < inputs; ++input) {
    taps.clear();
    double left_over = 0;
    for (std::size_t i = input; i < exact.size(); i += inputs) {
      taps.push_back(i);
      rounded[i] = static_cast<std::int8_t>(std::floor(exact[i]));
      left_over += exact[i] - rounded[i];
    }
    std::ranges::stable_sort(taps, {}, [&](std::size_t i) { return rounded[i] - exact[i]; });
    for (const std::size_t i : std::span(taps).first(std::lround(left_over))) ++rounded[i];
  }
}

Rescale rescale_by(double factor) {
  // Between a 32nd and a 16th, the shift and the multiplier lose equally little.
  const int shift = std::max(0, -5 - std::ilogb(factor));
  return {shift, static_cast<std::int32_t>(std::lround(std::ldexp(factor, shift + 15)))};
}

/// `out` is null if the output is floats. Its steps may grow, where they are finer than the sums'.
Int8Conv quantise(const Conv& conv, const ByteScale& in, ByteScale* out) {
  constexpr double kMaxSum = 1 << 29;
  const std::size_t outputs = conv.bias.size();
  const std::size_t each = conv.weights.size() / outputs;
  const std::size_t inputs = in.step.size() / conv.groups;
  Int8Conv result{std::vector<std::int8_t>(conv.weights.size())};
  std::vector<double> weights(each);
  for (std::size_t output = 0; output < outputs; ++output) {
    // The sum is made exact for the middle of signed inputs, and for zero after a ReLU.
    const std::size_t first = output / (outputs / conv.groups) * inputs;
    const auto centre = [&](std::size_t i) { return in.low[first + i % inputs] == 0 ? 0 : 128; };
    double bias = static_cast<double>(conv.bias[output]) - (out != nullptr ? out->low[output] : 0);
    double reach = 0;
    for (std::size_t i = 0; i < each; ++i) {
      const double weight = conv.weights[output * each + i];
      weights[i] = weight * in.step[first + i % inputs];
      bias += weight * in.low[first + i % inputs] + weights[i] * centre(i);
      reach += 255 * std::abs(weights[i]);
    }
    const double step = std::max({least_step(weights), (reach + std::abs(bias)) / kMaxSum,
                                  out != nullptr ? std::ldexp(out->step[output], -24) : 1e-30});
    for (double& weight : weights) weight /= step;
    const std::span rounded = std::span(result.weights).subspan(output * each, each);
    round_weights(weights, inputs, rounded);

    int64_t offset = std::llround(bias / step);
    for (std::size_t i = 0; i < each; ++i) offset -= int64_t{rounded[i]} * centre(i);
    if (out == nullptr) {
      result.to_floats.push_back(static_cast<float>(step));
    } else {
      out->step[output] = std::max(out->step[output], static_cast<float>(2 * step));
      offset += 1 << result.to_bytes.emplace_back(rescale_by(step / out->step[output])).shift >> 1;
    }
    result.bias.push_back(static_cast<std::int32_t>(offset));
  }
  return result;
}

}  // namespace

Int8Network quantise(const DenseNetwork& dense) {
  if (!dense.calibrated()) fail("int8 needs a calibrated model; make one with oncoscale calibrate");
  const Network& network = dense.network;
  Int8Network result{{{std::vector(3, -kByteOffset), {1, 1, 1}}}, made_as_bytes(network)};
  for (std::size_t i = 0; i < network.layers.size(); ++i) {
    const Layer& layer = network.layers[i];
    const auto* conv = std::get_if<Conv>(&layer.op);
    const bool bytes = result.in_bytes[i + 1];
    const ByteScale& in = result.scales[layer.inputs[0]];
    ByteScale out = bytes && conv == nullptr
                        ? in
                        : scale_of(dense.ranges[i + 1], bytes && conv->activation.kind == Activation::relu);
    if (conv != nullptr) result.convs[i] = quantise(*conv, in, bytes ? &out : nullptr);
    result.scales.push_back(std::move(out));
  }
  return result;
}

}  // namespace oncoscale::nn
