#pragma once

#include "nn/network.hpp"

namespace oncoscale::nn {

/// The same function in fewer layers: scales, shifts and activations move into the convolution before them,
/// and scales and shifts into the one after, which is exact because nothing is padded.
Network fused(Network network);

}  // namespace oncoscale::nn
