// All steps go down the tile together, a row at a time, so that what lies between them stays in the cache.
// Nothing is fused or reordered, and no row has a scalar tail, which is what makes the bits the same.
#include "edge/canny.hpp"

#include <cmath>
#include <memory>
#include <numbers>

// Highway compiles this file once for each instruction set, and picks one at run time.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "edge/canny.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace oncoscale::edge::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<float, 16> kFloats;
constexpr hn::Rebind<std::int32_t, decltype(kFloats)> kInts;
constexpr hn::Rebind<std::uint8_t, decltype(kFloats)> kBytes;
using Floats = hn::Vec<decltype(kFloats)>;
constexpr int64_t kWord = 64;

int64_t lanes() {
  return static_cast<int64_t>(hn::Lanes(kFloats));
}

/// Half the angle of the vector (u, v), in degrees from 0 to 180, to within a thousandth.
Floats half_angle(Floats u, Floats v) {
  const auto set = [](float value) HWY_ATTR { return hn::Set(kFloats, value); };
  const Floats across = hn::Abs(u);
  const Floats up = hn::Abs(v);
  const Floats t = hn::Min(across, up) / hn::Max(hn::Max(across, up), set(1e-30F));
  const Floats square = t * t;
  Floats sum = set(0.0208351F);  // the arc tangent: Abramowitz and Stegun, 4.4.47
  for (const float term : {-0.0851330F, 0.1801410F, -0.3302995F, 0.9998660F}) sum = sum * square + set(term);
  Floats angle = sum * t * set(90 / std::numbers::pi_v<float>);
  angle = hn::IfThenElse(up > across, set(45) - angle, angle);
  angle = hn::IfThenElse(u < set(0), set(90) - angle, angle);
  return hn::IfThenElse(v < set(0), set(180) - angle, angle);
}

/// Rows are counted from the top of the window, and each step's rows start at the first pixel that it needs.
class Rows {
 public:
  Rows(const io::ImageView& window, std::span<const float> weights, std::vector<std::uint8_t>& bytes,
       std::vector<float>& floats)
      : window_(window),
        weights_(weights),
        radius_(std::ssize(weights) - 1),
        width_(window.size.width - 2 * radius_ - 4),
        pitch_(round_up(window.size.width, kWord) + 3 * kWord) {
    const auto aligned = [](auto& storage, int64_t count) {
      storage.resize(count + kWord);
      void* start = storage.data();
      std::size_t room = storage.size() * sizeof storage[0];
      return static_cast<decltype(storage.data())>(std::align(kWord, 1, start, room));
    };
    bytes_ = aligned(bytes, 3 * (2 * radius_ + 1) * pitch_);
    floats_ = aligned(floats, kFloatRows * pitch_);
  }

  void split(int64_t y) {
    const hn::CappedTag<std::uint8_t, kWord> tag;
    const auto step = static_cast<int64_t>(hn::Lanes(tag));
    const std::uint8_t* rgb = window_.at(0, y);
    const std::array out{channel(0, y), channel(1, y), channel(2, y)};
    int64_t x = 0;
    for (; x + step <= window_.size.width; x += step) {
      auto red = hn::Zero(tag);
      auto green = red;
      auto blue = red;
      hn::LoadInterleaved3(tag, rgb + 3 * x, red, green, blue);
      hn::Store(red, tag, out[0] + x);
      hn::Store(green, tag, out[1] + x);
      hn::Store(blue, tag, out[2] + x);
    }
    for (; x < window_.size.width; ++x) {
      for (int c = 0; c < 3; ++c) out[c][x] = rgb[3 * x + c];
    }
  }

  /// Down the columns and then along the row, two vectors at a time.
  void smooth(int64_t y) {
    const int64_t n = lanes();
    const int64_t radius = radius_;
    const float* const weights = weights_.data();
    float* const down = floats_;
    for (int c = 0; c < 3; ++c) {
      std::array<const std::uint8_t*, 2 * kMostTaps> rows;  // NOLINT: only those that are read are set
      for (int64_t k = 0; k <= radius; ++k) {
        rows[2 * k] = channel(c, y - k);
        rows[2 * k + 1] = channel(c, y + k);
      }
      const auto bytes = [&](int64_t row, int64_t x)
                             HWY_ATTR { return hn::PromoteTo(kInts, hn::LoadU(kBytes, rows[row] + x)); };
      for (int64_t x = 0, end = window_.size.width; x < end; x += 2 * n) {
        Floats first = hn::ConvertTo(kFloats, bytes(0, x)) * hn::Set(kFloats, weights[0]);
        Floats second = hn::ConvertTo(kFloats, bytes(0, x + n)) * hn::Set(kFloats, weights[0]);
        for (int64_t k = 1; k <= radius; ++k) {
          const Floats weight = hn::Set(kFloats, weights[k]);
          first += hn::ConvertTo(kFloats, bytes(2 * k, x) + bytes(2 * k + 1, x)) * weight;
          second += hn::ConvertTo(kFloats, bytes(2 * k, x + n) + bytes(2 * k + 1, x + n)) * weight;
        }
        hn::Store(first, kFloats, down + x);
        hn::Store(second, kFloats, down + x + n);
      }
      float* const out = smoothed(c, y);
      for (int64_t x = 0, end = width_ + 4; x < end; x += 2 * n) {
        const float* const centre = down + x + radius;
        Floats first = load(centre) * hn::Set(kFloats, weights[0]);
        Floats second = load(centre + n) * hn::Set(kFloats, weights[0]);
        for (int64_t k = 1; k <= radius; ++k) {
          const Floats weight = hn::Set(kFloats, weights[k]);
          first += (load(centre - k) + load(centre + k)) * weight;
          second += (load(centre + n - k) + load(centre + n + k)) * weight;
        }
        hn::Store(first, kFloats, out + x);
        hn::Store(second, kFloats, out + x + n);
      }
    }
  }

  /// The matrix is (a c; c b). With differences that are not halved, `energy` is eight times its greater
  /// eigenvalue, and (u, v) = (a - b, 2c) has twice the angle of that one's eigenvector.
  void differentiate(int64_t y) {
    std::array<std::array<const float*, 3>, 3> in{};
    for (int c = 0; c < 3; ++c) in[c] = {smoothed(c, y - 1), smoothed(c, y), smoothed(c, y + 1)};
    const std::array out{field(kEnergy, y), field(kU, y), field(kV, y)};
    for (int64_t x = 0, end = width_ + 2; x < end; x += lanes()) {
      Floats a = hn::Zero(kFloats);
      Floats b = a;
      Floats c = a;
      for (const auto& [above, here, below] : in) {
        const Floats dx = load(here + x + 2) - load(here + x);
        const Floats dy = load(below + x + 1) - load(above + x + 1);
        a += dx * dx;
        b += dy * dy;
        c += dx * dy;
      }
      const Floats u = a - b;
      const Floats v = c + c;
      hn::Store((a + b) + hn::Sqrt(u * u + v * v), kFloats, out[0] + x);
      hn::Store(u, kFloats, out[1] + x);
      hn::Store(v, kFloats, out[2] + x);
    }
  }

  /// The doubled angle tells the four directions apart with no division, and has no blind spot at 90 degrees.
  void suppress(int64_t y, Thresholds thresholds, std::span<std::uint64_t> weak,
                std::span<std::uint64_t> strong) {
    const Floats low = hn::Set(kFloats, 8 * thresholds.low * thresholds.low);
    const Floats high = hn::Set(kFloats, 8 * thresholds.high * thresholds.high);
    const std::array energy{field(kEnergy, y - 1) + 1, field(kEnergy, y) + 1, field(kEnergy, y + 1) + 1};
    const std::array direction{field(kU, y) + 1, field(kV, y) + 1};
    for (int64_t start = 0; start < width_; start += kWord) {
      std::uint64_t weak_word = 0;
      std::uint64_t strong_word = 0;
      for (int64_t x = start; x < start + kWord; x += lanes()) {
        const auto at = [&](int dx, int dy) HWY_ATTR { return load(energy[1 + dy] + x + dx); };
        const Floats u = load(direction[0] + x);
        const Floats v = load(direction[1] + x);
        const auto neighbour = [&](int side) HWY_ATTR {
          const Floats diagonal = hn::IfThenElse(v > hn::Zero(kFloats), at(side, side), at(-side, side));
          return hn::IfThenElse(u >= hn::Abs(v), at(side, 0),
                                hn::IfThenElse(hn::Neg(u) >= hn::Abs(v), at(0, side), diagonal));
        };
        const Floats here = at(0, 0);
        const auto ridge = hn::And(hn::And(here > neighbour(-1), here >= neighbour(1)), here >= low);
        weak_word |= bits_of(ridge) << (x - start);
        strong_word |= bits_of(hn::And(ridge, here >= high)) << (x - start);
      }
      const std::uint64_t inside = ~std::uint64_t{0} >> std::max<int64_t>(0, start + kWord - width_);
      weak[start / kWord] = weak_word & inside;
      strong[start / kWord] = strong_word & inside;
    }
  }

  void describe(int64_t y, Gradient& gradient) {
    float* const row = floats_;
    for (int64_t x = 0; x < width_; x += lanes())
      hn::Store(hn::Sqrt(load(field(kEnergy, y) + x + 1) * hn::Set(kFloats, 0.125F)), kFloats, row + x);
    gradient.magnitude.insert(gradient.magnitude.end(), row, row + width_);
    for (int64_t x = 0; x < width_; x += lanes())
      hn::Store(half_angle(load(field(kU, y) + x + 1), load(field(kV, y) + x + 1)), kFloats, row + x);
    gradient.degrees.insert(gradient.degrees.end(), row, row + width_);
  }

 private:
  // One row is scratch; then come three rows of each smoothed channel, and of each field.
  enum Field { kEnergy = 3, kU, kV };
  static constexpr int64_t kFloatRows = 19;
  static constexpr std::size_t kMostTaps = static_cast<std::size_t>(3.5 * kGreatestSigma) + 2;

  static Floats load(const float* from) { return hn::LoadU(kFloats, from); }
  static std::uint64_t bits_of(hn::Mask<decltype(kFloats)> mask) {
    std::uint64_t bits = 0;
    hn::StoreMaskBits(kFloats, mask, reinterpret_cast<std::uint8_t*>(&bits));
    return bits;
  }

  std::uint8_t* channel(int64_t c, int64_t y) { return bytes_ + (y % (2 * radius_ + 1) * 3 + c) * pitch_; }
  float* smoothed(int64_t c, int64_t y) { return floats_ + (1 + 3 * c + y % 3) * pitch_; }
  float* field(Field which, int64_t y) { return smoothed(which, y); }

  io::ImageView window_;
  std::span<const float> weights_;
  int64_t radius_, width_, pitch_;
  std::uint8_t* bytes_;
  float* floats_;
};

void find_ridges(const io::ImageView& window, std::span<const float> weights, Thresholds thresholds,
                 std::vector<std::uint8_t>& bytes, std::vector<float>& floats, Ridges& ridges,
                 Gradient* gradient) {
  Rows rows(window, weights, bytes, floats);
  const int64_t radius = std::ssize(weights) - 1;
  for (int64_t y = 0; y < window.size.height; ++y) {
    rows.split(y);
    const int64_t smoothed = y - radius;
    if (smoothed >= radius) rows.smooth(smoothed);
    if (smoothed >= radius + 2) rows.differentiate(smoothed - 1);
    if (const int64_t out = smoothed - radius - 4; out >= 0) {
      rows.suppress(smoothed - 2, thresholds, ridges.weak.row(out), ridges.strong.row(out));
      if (gradient != nullptr) rows.describe(smoothed - 2, *gradient);
    }
  }
}

}  // namespace oncoscale::edge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oncoscale::edge {

HWY_EXPORT(find_ridges);

Canny::Canny(double sigma) {
  if (sigma < kLeastSigma || sigma > kGreatestSigma) throw std::invalid_argument("sigma is out of range");
  const auto radius = static_cast<int>(std::ceil(3.5 * sigma));
  const auto bell = [&](int k) { return std::exp(-k * k / (2 * sigma * sigma)); };
  double sum = 0;
  for (int k = -radius; k <= radius; ++k) sum += bell(k);
  // What is too small to count would only make numbers so small that they are slow.
  for (int k = 0; k <= radius; ++k)
    weights_.push_back(bell(k) < 1e-8 ? 0 : static_cast<float>(bell(k) / sum));
}

Ridges Canny::run(const io::ImageView& window, Thresholds thresholds, Gradient* gradient) {
  const Size tile = whole(window.size).grown(-halo()).size();
  Ridges ridges{Bits(tile), Bits(tile)};
  if (gradient != nullptr) {
    gradient->magnitude.clear();
    gradient->degrees.clear();
  }
  HWY_DYNAMIC_DISPATCH(find_ridges)(window, weights_, thresholds, bytes_, floats_, ridges, gradient);
  return ridges;
}

}  // namespace oncoscale::edge
#endif
