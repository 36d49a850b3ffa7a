// Convolution, as part of kernels.cpp: a few vectors of pixels by a block of outputs, summed in registers.

HWY_BEFORE_NAMESPACE();
namespace oncoscale::nn::planar::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<Word, kMaxLanes> kWords;
constexpr hn::CappedTag<float, kMaxLanes> kFloats;
constexpr auto kLanes = static_cast<int64_t>(hn::MaxLanes(kWords));
using Words = hn::Vec<decltype(kWords)>;
using Floats = hn::Vec<decltype(kFloats)>;

constexpr bool kHas32Registers = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64;
constexpr int kBlock = kHas32Registers ? 8 : 4;

HWY_INLINE Floats as_floats(Words words) {
  return hn::BitCast(kFloats, words);
}
HWY_INLINE Words as_words(Floats floats) {
  return hn::BitCast(kWords, floats);
}

// Each kind of dot product adds, in every lane, the product of a word of pixels and a word of weights.

struct DotDefaults {
  static constexpr int kVectors = 3;
  static constexpr bool kSigned = false;  ///< whether it takes pixels less 128
};

struct FloatDot : DotDefaults {
  using Sum = Floats;
  static HWY_INLINE Sum add(Sum sum, Words pixels, Words weights) {
    return hn::MulAdd(as_floats(pixels), as_floats(weights), sum);
  }
};

struct PlainDot : DotDefaults {
  using Sum = Words;
  static constexpr int kVectors = 1;
  static HWY_INLINE Sum add(Sum sum, Words pixels, Words weights) {
    for (int bit = 0; bit < 32; bit += 8) {
      const Words pixel = hn::And(hn::ShiftRightSame(pixels, bit), hn::Set(kWords, 255));
      sum = hn::Add(sum, hn::Mul(pixel, hn::ShiftRight<24>(hn::ShiftLeftSame(weights, 24 - bit))));
    }
    return sum;
  }
};

#undef ONCOSCALE_X86
#if HWY_TARGET == HWY_AVX3
#define ONCOSCALE_X86(name) _mm512_##name
#elif HWY_TARGET == HWY_AVX2
#define ONCOSCALE_X86(name) _mm256_##name
#elif HWY_TARGET == HWY_SSE4
#define ONCOSCALE_X86(name) _mm_##name
#endif

#ifdef ONCOSCALE_X86
/// Exact, because of kMaxWeightPair.
struct PairsDot : DotDefaults {
  using Sum = Words;
  static constexpr int kVectors = kHas32Registers ? 3 : 2;
  static HWY_INLINE Sum add(Sum sum, Words pixels, Words weights) {
    const auto pairs = ONCOSCALE_X86(maddubs_epi16)(pixels.raw, weights.raw);
    sum = hn::Add(sum, Words{ONCOSCALE_X86(madd_epi16)(pairs, ONCOSCALE_X86(set1_epi16)(1))});
    asm("" : "+v"(sum.raw));  // or the compiler does all the multiplying first, and runs out of registers
    return sum;
  }
};

HWY_INLINE Words to_bytes(Words a, Words b, Words c, Words d, const PackedConv::Rescales& rescales) {
  const hn::Repartition<std::int16_t, decltype(kWords)> shorts;
  const auto pair = [&](Words first, Words second, std::size_t channel) HWY_ATTR {
    const auto packed =
        ONCOSCALE_X86(packs_epi32)(hn::Shr(first, hn::Set(kWords, rescales.shifts[channel])).raw,
                                   hn::Shr(second, hn::Set(kWords, rescales.shifts[channel + 1])).raw);
    return ONCOSCALE_X86(mulhrs_epi16)(packed,
                                       hn::LoadDup128(shorts, &rescales.multipliers[4 * channel]).raw);
  };
  alignas(16) static constexpr std::array<Word, 4> kByPixel{0x0c080400, 0x0d090501, 0x0e0a0602, 0x0f0b0703};
  return hn::TableLookupBytes(Words{ONCOSCALE_X86(packus_epi16)(pair(a, b, 0), pair(c, d, 2))},
                              hn::LoadDup128(kWords, kByPixel.data()));
}
#else
HWY_INLINE Words to_bytes(Words a, Words b, Words c, Words d, const PackedConv::Rescales& rescales) {
  const auto byte = [&](Words sum, int channel) HWY_ATTR {
    const Words shifted = hn::Clamp(hn::ShiftRightSame(sum, rescales.shifts[channel]), hn::Zero(kWords),
                                    hn::Set(kWords, 32767));
    const Words product =
        hn::Mul(shifted, hn::Set(kWords, Word{rescales.multipliers[std::size_t{4} * channel]}));
    const Words rounded = hn::ShiftRight<15>(hn::Add(product, hn::Set(kWords, 1 << 14)));
    return hn::ShiftLeftSame(hn::Min(rounded, hn::Set(kWords, 255)), 8 * channel);
  };
  return hn::Or(hn::Or(byte(a, 0), byte(b, 1)), hn::Or(byte(c, 2), byte(d, 3)));
}
#endif

// These two are assembly so that the rest need not be compiled for them.
#if HWY_TARGET == HWY_AVX3
struct VnniDot : DotDefaults {
  using Sum = Words;
  static HWY_INLINE Sum add(Sum sum, Words pixels, Words weights) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(pixels.raw), "v"(weights.raw));
    return sum;
  }
};
#elif HWY_TARGET == HWY_NEON && HWY_ARCH_ARM_A64
struct NeonDot : DotDefaults {
  using Sum = Words;
  static constexpr bool kSigned = true;
  static HWY_INLINE Sum add(Sum sum, Words pixels, Words weights) {
    asm(".arch armv8.2-a+crypto+dotprod\n\tsdot %0.4s, %1.16b, %2.16b"
        : "+w"(sum.raw)
        : "w"(pixels.raw), "w"(weights.raw));
    return sum;
  }
};
#endif

template <class Dot, bool kToBytes, int kOutputs, int kVectors>
HWY_NOINLINE void convolve_block(const PackedConv& conv, const PackedConv::Block& block, const Row& row,
                                 int64_t x) {
  using Sum = typename Dot::Sum;
  const Word* bias = &(Dot::kSigned ? conv.signed_bias : conv.bias)[block.first_output];
  Sum sums[kVectors][kOutputs];
#pragma GCC unroll 8
  for (int o = 0; o < kOutputs; ++o) {
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) sums[v][o] = hn::BitCast(hn::DFromV<Sum>(), hn::Set(kWords, bias[o]));
  }

  const Word* weights = &conv.weights[block.first_weight];
  const Word* const* tap = &row.taps[block.first_tap];
  const Word* const* const end = tap + block.taps;
  do {
    Words pixels[kVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      pixels[v] = hn::LoadU(kWords, *tap + x + v * kLanes);
      if constexpr (Dot::kSigned) pixels[v] = hn::Xor(pixels[v], hn::Set(kWords, ~0x7f7f7f7f));
    }
#pragma GCC unroll 8
    for (int o = 0; o < kOutputs; ++o) {
      const Words weight = hn::Set(kWords, weights[o]);
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) sums[v][o] = Dot::add(sums[v][o], pixels[v], weight);
    }
    weights += kOutputs;
  } while (++tap != end);
#ifdef ONCOSCALE_X86
  // Or GCC carries each sum through the loop twice, once for each type that it is used as, and spills them.
#pragma GCC unroll 32
  for (int i = 0; i < kVectors * kOutputs; ++i) asm("" : "+v"(sums[i / kOutputs][i % kOutputs].raw));
#endif

  const int64_t pitch = row.pitch;
  const int64_t first = block.first_output;
  if constexpr (kToBytes) {
    Word* out = row.out + first / 4 * pitch + x;
    const PackedConv::Rescales* rescales = &conv.to_bytes[first / 4];
#pragma GCC unroll 2
    for (int o = 0; o < kOutputs; o += 4) {
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) {
        hn::Store(to_bytes(sums[v][o], sums[v][o + 1], sums[v][o + 2], sums[v][o + 3], rescales[o / 4]),
                  kWords, out + o / 4 * pitch + v * kLanes);
      }
    }
  } else {
    Word* out = row.out + first * pitch + x;
    const float* factors = conv.to_floats.data();
    const Floats least = hn::Set(kFloats, conv.relu ? 0 : -INFINITY);
#pragma GCC unroll 8
    for (int o = 0; o < kOutputs; ++o) {
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) {
        Floats value = hn::BitCast(kFloats, sums[v][o]);
        if constexpr (std::is_same_v<Sum, Words>)
          value = hn::Mul(hn::ConvertTo(kFloats, sums[v][o]), hn::Set(kFloats, factors[first + o]));
        hn::Store(as_words(hn::Max(least, value)), kWords, out + o * pitch + v * kLanes);
      }
    }
  }
}

/// From pixel `x` to the end of the row. Each group of pixels meets every block while it is in the first
/// cache.
template <class Dot, bool kToBytes, int kVectors = Dot::kVectors>
void convolve_from(const PackedConv& conv, const Row& row, int64_t x) {
  for (; x + (kVectors - 1) * kLanes < row.width; x += kVectors * kLanes) {
    for (const PackedConv::Block& block : conv.blocks) {
      if (block.outputs > 4) {
        if constexpr (kBlock > 4) convolve_block<Dot, kToBytes, kBlock, kVectors>(conv, block, row, x);
      } else if (block.outputs == 4) {
        convolve_block<Dot, kToBytes, 4, kVectors>(conv, block, row, x);
      } else if constexpr (!kToBytes) {
        (block.outputs == 2 ? convolve_block<Dot, false, 2, kVectors>
                            : convolve_block<Dot, false, 1, kVectors>)(conv, block, row, x);
      }
    }
  }
  if constexpr (kVectors > 1) convolve_from<Dot, kToBytes, kVectors - 1>(conv, row, x);
}

template <class ByteDot>
void convolve(const PackedConv& conv, const Row& row) {
  if (conv.kind == PackedConv::Kind::floats) return convolve_from<FloatDot, false>(conv, row, 0);
  if (conv.kind == PackedConv::Kind::bytes_to_floats) return convolve_from<ByteDot, false>(conv, row, 0);
  convolve_from<ByteDot, true>(conv, row, 0);
}

}  // namespace oncoscale::nn::planar::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
