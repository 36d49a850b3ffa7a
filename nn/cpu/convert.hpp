#pragma once

#include "nn/cpu/row_ops.hpp"

namespace oncoscale::nn {

/// Writes `count` bytes, less kByteOffset, to the start of `out`.
void convert_bytes(const std::uint8_t* bytes, int64_t count, const Rows& out);

}  // namespace oncoscale::nn
