#pragma once

#include "nn/backend.hpp"
#include "nn/cpu/planar/kernels.hpp"

namespace oncoscale::nn::planar {

/// In fp32 or int8.
std::unique_ptr<Backend> make_backend(DenseNetwork dense, Precision precision, const Kernels& kernels);

/// Is shown each row of each channel of each tensor after the image, as it is made.
using Watcher = std::function<void(int tensor, int64_t channel, std::span<const float> row)>;

/// An engine in fp32 for calibration. The network must outlive it.
std::unique_ptr<Engine> make_watched_engine(const DenseNetwork& dense, Watcher watcher);

}  // namespace oncoscale::nn::planar
