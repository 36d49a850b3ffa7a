#include "nn/cpu/text_loops.hpp"

#include <algorithm>

// Highway compiles this file once for each instruction set, and picks one at run time.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/cpu/text_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace oncoscale::nn::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using std::int64_t;

/// A width of 0 is one that is not known when compiling.
template <int kWidth>
void max_of_width(const float* projected, int64_t pitch, const std::int32_t* tokens, int64_t length,
                  int given_width, float* maxima, std::int32_t* winners) {
  const hn::CappedTag<float, kFilterGroup> floats;
  const hn::RebindToSigned<decltype(floats)> integers;
  const int width = kWidth > 0 ? kWidth : given_width;
  for (int64_t lane = 0; lane < kFilterGroup; lane += static_cast<int64_t>(hn::Lanes(floats))) {
    auto greatest = hn::Set(floats, -INFINITY);
    auto winner = hn::Zero(integers);
    for (std::int32_t at = 0; at + width <= length; ++at) {
      auto sum = hn::LoadU(floats, projected + tokens[at] * pitch + lane);
      for (int tap = 1; tap < width; ++tap)
        sum =
            hn::Add(sum, hn::LoadU(floats, projected + tokens[at + tap] * pitch + tap * kFilterGroup + lane));
      winner = hn::IfThenElse(hn::RebindMask(integers, hn::Gt(sum, greatest)), hn::Set(integers, at), winner);
      greatest = hn::Max(greatest, sum);
    }
    hn::StoreU(greatest, floats, maxima + lane);
    hn::StoreU(winner, integers, winners + lane);
  }
}

void max_in_vectors(const float* projected, int64_t pitch, const std::int32_t* tokens, int64_t length,
                    int width, float* maxima, std::int32_t* winners) {
  const auto loop = width == 3   ? max_of_width<3>
                    : width == 4 ? max_of_width<4>
                    : width == 5 ? max_of_width<5>
                                 : max_of_width<0>;
  loop(projected, pitch, tokens, length, width, maxima, winners);
}

/// The compiler vectorises this.
void sum_in_vectors(const SumRows& kernel, int64_t row) {
  const int64_t width = kernel.width;
  float* __restrict out = kernel.out + row * width;
  std::fill_n(out, width, 0.0F);
  for (std::int32_t t = kernel.starts[row]; t < kernel.starts[row + 1]; ++t) {
    const float* __restrict in = kernel.in + kernel.terms[t].row * width;
    const float weight = kernel.terms[t].weight;
    for (int64_t i = 0; i < width; ++i) out[i] += weight * in[i];
  }
}

}  // namespace oncoscale::nn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oncoscale::nn {

HWY_EXPORT(max_in_vectors);
HWY_EXPORT(sum_in_vectors);

void max_over_time(const float* projected, std::int64_t pitch, const std::int32_t* tokens,
                   std::int64_t length, int width, float* maxima, std::int32_t* winners) {
  HWY_DYNAMIC_DISPATCH(max_in_vectors)(projected, pitch, tokens, length, width, maxima, winners);
}

void sum_row(const SumRows& kernel, std::int64_t row) {
  HWY_DYNAMIC_DISPATCH(sum_in_vectors)(kernel, row);
}

}  // namespace oncoscale::nn
#endif
