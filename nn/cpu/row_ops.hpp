#pragma once

// The layers that oneDNN does not run: it has no fast dilated pooling, and the rest are rare or tiny.

#include <cstddef>

#include "nn/network.hpp"

namespace oncoscale::nn {

/// Consecutive rows of a channels-last tensor.
struct Rows {
  std::byte* data = nullptr;
  int64_t width = 0, channels = 0;
  bool narrow = false;  ///< bf16, or else float

  [[nodiscard]] int64_t row_bytes() const { return width * channels * (narrow ? 2 : 4); }
  [[nodiscard]] Rows from_row(int64_t row) const {
    return {data + row * row_bytes(), width, channels, narrow};
  }
};

/// Computes the first row of `out` for any layer but a convolution. `a` and `b` start at the first row that
/// it reads; `scratch` is only kept between calls to save allocating it.
void compute_row(const Layer& layer, const Rows& a, const Rows& b, const Rows& out,
                 std::vector<float>& scratch);

}  // namespace oncoscale::nn
