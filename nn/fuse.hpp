#pragma once

#include "nn/network.hpp"

namespace oncoscale::nn {

/// The same function in fewer layers: scales, shifts and activations move into the convolution before them,
/// and scales and shifts into the one after, which is exact because nothing is padded.
Network fused(Network network);

/// The same function, with a ReLU that follows max pooling moved before it, where a convolution can absorb
/// it.
Network activated_early(Network network);

}  // namespace oncoscale::nn
