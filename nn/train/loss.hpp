#pragma once

#include <cstdint>
#include <span>

namespace oncoscale::nn {

/// What one answer of a network should be: `label`, with this probability. The rest is left to the other
/// classes in any proportion, so a probability of 1 gives the usual cross-entropy.
struct Target {
  std::int32_t label = 0;
  float probability = 1;
  float weight = 1;
};

/// Returns the sum over the targets of scale x weight x cross-entropy, and writes its gradient. `outputs` has
/// a run for each target: logits (one goes through a sigmoid, several through a softmax), or probabilities.
double cross_entropy(std::span<const float> outputs, bool are_probabilities, std::span<const Target> targets,
                     double scale, std::span<float> d_outputs);

/// Turns one run of logits into probabilities.
void to_probabilities(std::span<float> logits);

}  // namespace oncoscale::nn
