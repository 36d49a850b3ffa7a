#pragma once

#include "nn/backend.hpp"

namespace oncoscale::nn {

/// Through oneDNN, in fp32 or bf16.
std::unique_ptr<Backend> make_strip_backend(DenseNetwork dense, Precision precision);

}  // namespace oncoscale::nn
