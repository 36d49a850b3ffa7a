#pragma once

#include "nn/backend.hpp"
#include "nn/cpu/planar/program.hpp"

namespace oncoscale::nn::planar {

/// In fp32 or int8.
std::unique_ptr<Backend> make_backend(DenseNetwork dense, Precision precision, const Kernels& kernels);

/// Is shown each row of each channel of each tensor after the image, as it is made.
using Watcher = std::function<void(int tensor, int64_t channel, std::span<const float> row)>;

/// For calibration. The network and its program, which is in fp32, must outlive the engine.
std::unique_ptr<Engine> make_watched_engine(const DenseNetwork& dense, const Program& program,
                                            Watcher watcher);

}  // namespace oncoscale::nn::planar
