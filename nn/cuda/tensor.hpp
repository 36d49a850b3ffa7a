#pragma once

#include "nn/scalar.hpp"

#ifdef __CUDACC__
#include <cuda_fp16.h>
#endif

namespace oncoscale::nn {

/// IEEE 754's half precision.
struct Fp16 {
  std::uint16_t bits;
};

ONCOSCALE_HOST_DEVICE inline float widen(Fp16 value) {
#ifdef __CUDA_ARCH__
  return __half2float(__ushort_as_half(value.bits));
#else
  const int exponent = value.bits >> 10 & 31;
  const int fraction = value.bits & 1023;
  const float size = exponent == 31  ? (fraction == 0 ? INFINITY : NAN)
                     : exponent == 0 ? ldexpf(static_cast<float>(fraction), -24)
                                     : ldexpf(static_cast<float>(1024 + fraction), exponent - 25);
  return value.bits >> 15 != 0 ? -size : size;
#endif
}

/// Rounds to the nearest, and ties to even.
ONCOSCALE_HOST_DEVICE inline Fp16 to_fp16(float value) {
#ifdef __CUDA_ARCH__
  return {__half_as_ushort(__float2half_rn(value))};
#else
  const float size = fabsf(value);
  int bits = std::isnan(value) ? 0x7e00 : 0x7c00;
  if (size < 65520) {  // a fraction that rounds up to 2 carries into the exponent
    const int exponent = size < 0x1p-14F ? -14 : ilogbf(size);
    bits = (exponent + 14) * 1024 + static_cast<int>(nearbyintf(ldexpf(size, 10 - exponent)));
  }
  return {static_cast<std::uint16_t>(std::signbit(value) ? bits | 0x8000 : bits)};
#endif
}

enum class Element { fp32, bf16, fp16 };

/// A channels-last tensor in device memory.
struct DeviceTensor {
  void* data = nullptr;
  std::int64_t height = 0, width = 0, channels = 0;
  Element element = Element::fp32;

  struct Index {
    std::int64_t y, x, c;
  };

  [[nodiscard]] ONCOSCALE_HOST_DEVICE std::int64_t size() const { return height * width * channels; }
  [[nodiscard]] std::int64_t bytes() const { return size() * (element == Element::fp32 ? 4 : 2); }
  [[nodiscard]] ONCOSCALE_HOST_DEVICE Index index(std::int64_t i) const {
    const std::int64_t pixel = i / channels;
    return {pixel / width, pixel % width, i % channels};
  }
  [[nodiscard]] ONCOSCALE_HOST_DEVICE float get(std::int64_t i) const {
    if (element == Element::fp32) return static_cast<const float*>(data)[i];
    return element == Element::bf16 ? widen(static_cast<const Bf16*>(data)[i])
                                    : widen(static_cast<const Fp16*>(data)[i]);
  }
  [[nodiscard]] ONCOSCALE_HOST_DEVICE float at(std::int64_t y, std::int64_t x, std::int64_t c) const {
    return get((y * width + x) * channels + c);
  }
  ONCOSCALE_HOST_DEVICE void set(std::int64_t i, float value) const {
    if (element == Element::fp32) {
      static_cast<float*>(data)[i] = value;
    } else if (element == Element::bf16) {
      static_cast<Bf16*>(data)[i] = to_bf16(value);
    } else {
      static_cast<Fp16*>(data)[i] = to_fp16(value);
    }
  }
};

}  // namespace oncoscale::nn
