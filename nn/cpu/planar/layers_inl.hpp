// All but convolution, as part of kernels.cpp.

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace oncoscale::nn::planar::HWY_NAMESPACE {

HWY_INLINE Floats load(const Word* words) {
  return as_floats(hn::LoadU(kWords, words));
}

/// Stores value(plane, x) all over the output.
template <class Value>
HWY_INLINE void fill(const Row& row, Value value) {
  const Row local = row;  // which a store cannot change
  for (int64_t plane = 0; plane < local.planes; ++plane) {
    for (int64_t x = 0; x < local.width; x += kLanes)
      hn::Store(hn::BitCast(kWords, value(plane, x)), kWords, local.out + plane * local.pitch + x);
  }
}

#if HWY_TARGET != HWY_SCALAR
/// Transposes four words of four pixels at a time, and returns how many pixels it did.
template <int kPlanes>
int64_t split_fours(const std::uint8_t* bytes, int64_t length, int64_t step, Word* out, int64_t pitch,
                    int64_t width) {
  const hn::Full128<Word> words;
  const hn::Full128<std::int64_t> pairs;
  int64_t x = 0;
#if HWY_TARGET == HWY_AVX3
  // At an even step, a plane's 16 words are one permutation of the 16-bit halves of two vectors.
  if (step % 2 == 0 && 15 * step + int64_t{4} * kPlanes <= 128) {
    const Words firsts = hn::Mul(hn::Iota(kWords, 0), hn::Set(kWords, static_cast<Word>(step / 2 * 0x10001)));
    for (; x < width && x * step + 128 <= length; x += kLanes) {
      const __m512i low = _mm512_loadu_si512(bytes + x * step);
      const __m512i high = _mm512_loadu_si512(bytes + x * step + 64);
      for (int plane = 0; plane < kPlanes; ++plane) {
        const Words halves = hn::Add(firsts, hn::Set(kWords, 0x10000 + plane * 0x20002));
        hn::Store(Words{_mm512_permutex2var_epi16(low, halves.raw, high)}, kWords, out + plane * pitch + x);
      }
    }
  }
#endif
  for (; x < width && (x + 3) * step + 16 <= length; x += 4) {
    const auto pixel = [&](int64_t i) HWY_ATTR {
      return hn::BitCast(words, hn::LoadU(hn::Full128<std::uint8_t>(), bytes + (x + i) * step));
    };
    const auto two_planes = [&](auto first, auto second, int64_t plane) HWY_ATTR {
      const auto a = hn::BitCast(pairs, first);
      const auto b = hn::BitCast(pairs, second);
      if (plane < kPlanes)
        hn::Store(hn::BitCast(words, hn::InterleaveLower(pairs, a, b)), words, out + plane * pitch + x);
      if (plane + 1 < kPlanes)
        hn::Store(hn::BitCast(words, hn::InterleaveUpper(pairs, a, b)), words, out + (plane + 1) * pitch + x);
    };
    const auto a = pixel(0);
    const auto b = pixel(1);
    const auto c = pixel(2);
    const auto d = pixel(3);
    two_planes(hn::InterleaveLower(words, a, b), hn::InterleaveLower(words, c, d), 0);
    two_planes(hn::InterleaveUpper(words, a, b), hn::InterleaveUpper(words, c, d), 2);
  }
  return x;
}
#endif

void split(const std::uint8_t* bytes, int64_t length, int64_t step, const Row& row) {
  for (int64_t first = 0; first < row.planes; first += 4) {
    const int64_t planes = std::min<int64_t>(4, row.planes - first);
    int64_t done = 0;
#if HWY_TARGET != HWY_SCALAR
    constexpr std::array kSplits{split_fours<1>, split_fours<2>, split_fours<3>, split_fours<4>};
    done = kSplits[planes - 1](bytes + 4 * first, length - 4 * first, step, row.out + first * row.pitch,
                               row.pitch, row.width);
#endif
    for (int64_t plane = first; plane < first + planes; ++plane) {
      for (int64_t x = done; x < row.width; ++x) {
        const int64_t start = x * step + 4 * plane;
        Word word = 0;
        if (start + 4 <= length) {
          std::memcpy(&word, bytes + start, 4);
        } else if (start < length) {
          std::memcpy(&word, bytes + start, length - start);
        }
        row.out[plane * row.pitch + x] = word;
      }
    }
  }
}

void max_of_bytes(const Row& row) {
  const hn::CappedTag<std::uint8_t, 4 * kMaxLanes> bytes;
  const auto lanes = static_cast<int64_t>(hn::Lanes(bytes));
  const std::size_t each = row.taps.size() / row.planes;
  for (int64_t plane = 0; plane < row.planes; ++plane) {
    auto* out = reinterpret_cast<std::uint8_t*>(row.out + plane * row.pitch);
    const std::span taps = row.taps.subspan(plane * each, each);
    for (int64_t i = 0, end = 4 * row.width; i < end; i += lanes) {
      auto greatest = hn::Zero(bytes);
      for (const Word* tap : taps)
        greatest = hn::Max(greatest, hn::LoadU(bytes, reinterpret_cast<const std::uint8_t*>(tap) + i));
      hn::Store(greatest, bytes, out + i);
    }
  }
}

void pool(bool average, const Row& row) {
  const std::size_t each = row.taps.size() / row.planes;
  const Floats count = hn::Set(kFloats, static_cast<float>(each));
  fill(row, [&, taps = row.taps](int64_t plane, int64_t x) HWY_ATTR {
    Floats result = load(taps[plane * each] + x);
    for (const Word* tap : taps.subspan(plane * each + 1, each - 1))
      result = average ? hn::Add(result, load(tap + x)) : hn::Max(result, load(tap + x));
    return average ? hn::Div(result, count) : result;
  });
}

void widen(const Row& row) {
  fill(row, [rgb = row.taps[0]](int64_t plane, int64_t x) HWY_ATTR {
    const Words byte = hn::And(hn::ShiftRightSame(hn::LoadU(kWords, rgb + x), static_cast<int>(8 * plane)),
                               hn::Set(kWords, 255));
    return hn::Sub(hn::ConvertTo(kFloats, byte), hn::Set(kFloats, kByteOffset));
  });
}

void narrow(const ByteScale& scale, const Row& row) {
  fill(row, [&](int64_t plane, int64_t x) HWY_ATTR {
    Words word = hn::Zero(kWords);
    for (int64_t c = 4 * plane; c < std::min(4 * plane + 4, std::ssize(row.taps)); ++c) {
      const Floats steps = hn::Mul(hn::Sub(load(row.taps[c] + x), hn::Set(kFloats, scale.low[c])),
                                   hn::Set(kFloats, 1 / scale.step[c]));
      const Words byte = hn::NearestInt(hn::Clamp(steps, hn::Zero(kFloats), hn::Set(kFloats, 255)));
      word = hn::Or(word, hn::ShiftLeftSame(byte, static_cast<int>(c % 4 * 8)));
    }
    return word;
  });
}

void scale(const Pointwise& op, const Row& row) {
  fill(row, [&](int64_t plane, int64_t x) HWY_ATTR {
    return hn::MulAdd(load(row.taps[plane] + x), hn::Set(kFloats, op.scale[plane]),
                      hn::Set(kFloats, op.shift[plane]));
  });
}

/// Kept clear of overflow, and of the subnormal numbers that processors are slow on.
HWY_INLINE Floats exponential(Floats x) {
  return hn::Exp(kFloats, hn::Clamp(x, hn::Set(kFloats, -60), hn::Set(kFloats, 60)));
}

void activate(Activation activation, const Row& row) {
  const Floats zero = hn::Zero(kFloats);
  const Floats one = hn::Set(kFloats, 1);
  const auto apply = [&](auto function) HWY_ATTR {
    fill(row, [&, out = row.out, pitch = row.pitch](int64_t plane, int64_t x)
                  HWY_ATTR { return function(load(out + plane * pitch + x)); });
  };
  if (activation.kind == Activation::relu) {
    apply([&](Floats x) HWY_ATTR {
      return hn::MulAdd(hn::Min(x, zero), hn::Set(kFloats, activation.slope), hn::Max(x, zero));
    });
  } else if (activation.kind == Activation::tanh) {
    apply([&](Floats x) HWY_ATTR { return hn::Tanh(kFloats, x); });
  } else if (activation.kind == Activation::sigmoid) {
    apply([&](Floats x) HWY_ATTR { return hn::Div(one, hn::Add(one, exponential(hn::Neg(x)))); });
  }
}

void softmax(bool logarithm, const Row& row) {
  for (int64_t x = 0; x < row.width; x += kLanes) {
    Floats largest = load(row.taps[0] + x);
    for (const Word* tap : row.taps) largest = hn::Max(largest, load(tap + x));
    Floats sum = hn::Zero(kFloats);
    for (int64_t plane = 0; plane < row.planes; ++plane) {
      const Floats excess = hn::Sub(load(row.taps[plane] + x), largest);
      const Floats power = exponential(excess);
      sum = hn::Add(sum, power);
      hn::Store(as_words(logarithm ? excess : power), kWords, row.out + plane * row.pitch + x);
    }
    if (logarithm) sum = hn::Log(kFloats, sum);
    for (int64_t plane = 0; plane < row.planes; ++plane) {
      Word* out = row.out + plane * row.pitch + x;
      hn::Store(as_words(logarithm ? hn::Sub(load(out), sum) : hn::Div(load(out), sum)), kWords, out);
    }
  }
}

void calculate(Arithmetic arithmetic, const Row& row) {
  fill(row, [&](int64_t plane, int64_t x) HWY_ATTR {
    const Floats a = load(row.taps[2 * plane] + x);
    const Floats b = load(row.taps[2 * plane + 1] + x);
    if (arithmetic == Arithmetic::add) return hn::Add(a, b);
    if (arithmetic == Arithmetic::subtract) return hn::Sub(a, b);
    return arithmetic == Arithmetic::multiply ? hn::Mul(a, b) : hn::Div(a, b);
  });
}

}  // namespace oncoscale::nn::planar::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
