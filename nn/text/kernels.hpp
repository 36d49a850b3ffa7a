#pragma once

// The text network's own kernels, for one item each, as in nn/train/kernels.hpp.

#include "nn/scalar.hpp"

namespace oncoscale::nn {

/// For the filters of one width: each one's greatest response in each text, and the first position that gives
/// it.
struct MaxOverTime {
  const float* projected;  // (distinct token, tap, filter), from this width's first tap
  const std::int32_t *tokens, *starts;
  float* maxima;  // (text, feature), from this width's first feature
  std::int32_t* winners;
  std::int64_t texts, filters, width, columns, features;

  [[nodiscard]] std::int64_t count() const { return texts * filters; }
  ONCOSCALE_HOST_DEVICE void operator()(std::int64_t i) const {
    const std::int64_t text = i / filters;
    const std::int64_t filter = i % filters;
    float greatest = -INFINITY;
    std::int32_t winner = 0;
    for (std::int32_t at = starts[text]; at + width <= starts[text + 1]; ++at) {
      float sum = 0;
      for (std::int64_t tap = 0; tap < width; ++tap)
        sum += projected[tokens[at + tap] * columns + tap * filters + filter];
      if (sum > greatest) {
        greatest = sum;
        winner = at - starts[text];
      }
    }
    maxima[text * features + filter] = greatest;
    winners[text * features + filter] = winner;
  }
};

/// A sparse matrix times a dense one.
struct SumRows {
  struct Term {
    std::int32_t row;
    float weight;
  };

  const std::int32_t* starts;  ///< of each output row's terms, and then the end
  const Term* terms;
  const float* in;
  float* out;
  std::int64_t rows, width;

  [[nodiscard]] std::int64_t count() const { return rows * width; }
  ONCOSCALE_HOST_DEVICE void operator()(std::int64_t i) const {
    float sum = 0;
    for (std::int32_t t = starts[i / width]; t < starts[i / width + 1]; ++t)
      sum += terms[t].weight * in[terms[t].row * width + i % width];
    out[i] = sum;
  }
};

}  // namespace oncoscale::nn
