#include "nn/train/loss.hpp"

#include <algorithm>
#include <cmath>

#include "nn/scalar.hpp"

namespace oncoscale::nn {

namespace {

/// Smaller gradients would become denormal on their way down, and slow every layer.
float flushed(float value) {
  return std::abs(value) < 1e-15F ? 0 : value;
}

float of_logits(std::span<const float> logits, const Target& target, float weight,
                std::span<float> d_logits) {
  // The label's log-odds against all the others, whose softmax goes into d_logits.
  float odds = logits[target.label];
  if (logits.size() > 1) {
    std::ranges::copy(logits, d_logits.begin());
    d_logits[target.label] = -INFINITY;
    const auto strongest = std::ranges::max_element(d_logits) - d_logits.begin();
    to_probabilities(d_logits);
    odds -= logits[strongest] - std::log(d_logits[strongest]);
  }
  const float small = std::exp(-std::abs(odds));
  const float d_odds = weight * ((odds > 0 ? 1 : small) / (1 + small) - target.probability);
  for (float& share : d_logits) share = flushed(-d_odds * share);
  d_logits[target.label] = flushed(d_odds);
  return std::max(odds, 0.0F) - odds * target.probability + std::log(1 + small);
}

float of_probability(float output, const Target& target, float weight, float& d_output) {
  const float p = std::clamp(output, 1e-6F, 1 - 1e-6F);
  d_output = weight * (p - target.probability) / (p * (1 - p));
  return -target.probability * std::log(p) - (1 - target.probability) * std::log(1 - p);
}

}  // namespace

void to_probabilities(std::span<float> logits) {
  if (logits.size() == 1) {
    logits[0] = activate({Activation::sigmoid}, logits[0]);
    return;
  }
  const float largest = std::ranges::max(logits);
  float sum = 0;
  for (float& value : logits) sum += value = std::exp(value - largest);
  for (float& value : logits) value /= sum;
}

double cross_entropy(std::span<const float> outputs, bool are_probabilities, std::span<const Target> targets,
                     double scale, std::span<float> d_outputs) {
  const std::size_t classes = outputs.size() / targets.size();
  std::ranges::fill(d_outputs, 0.0F);
  double loss = 0;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const Target& target = targets[i];
    if (target.weight == 0) continue;
    const auto weight = static_cast<float>(scale * target.weight);
    const std::span<const float> run = outputs.subspan(i * classes, classes);
    const std::span<float> d_run = d_outputs.subspan(i * classes, classes);
    loss +=
        weight * (are_probabilities ? of_probability(run[target.label], target, weight, d_run[target.label])
                                    : of_logits(run, target, weight, d_run));
  }
  return loss;
}

}  // namespace oncoscale::nn
