#pragma once

// The text network's inner loops, on the best instruction set that the processor has.

#include "nn/text/kernels.hpp"

namespace oncoscale::nn {

/// Filters that are taken together.
constexpr std::int64_t kFilterGroup = 16;

/// As MaxOverTime, for one text and one group of filters. A token's row of `projected` is (tap,
/// kFilterGroup).
void max_over_time(const float* projected, std::int64_t pitch, const std::int32_t* tokens,
                   std::int64_t length, int width, float* maxima, std::int32_t* winners);

void sum_row(const SumRows& kernel, std::int64_t row);

}  // namespace oncoscale::nn
