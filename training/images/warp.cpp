#include "training/images/warp.hpp"

#include <opencv2/core/hal/intrin.hpp>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace oncoscale::training {

namespace {

constexpr int kPhases = 32, kBits = 12;

/// By phase, the four taps' weights in fixed point.
std::array<std::array<int, 4>, kPhases> make_weights() {
  constexpr double kA = -0.75;
  const auto near = [](double t) { return ((kA + 2) * t - (kA + 3)) * t * t + 1; };
  const auto far = [](double t) { return ((kA * t - 5 * kA) * t + 8 * kA) * t - 4 * kA; };
  const auto fixed = [](double weight) { return static_cast<int>(std::lround(weight * (1 << kBits))); };
  std::array<std::array<int, 4>, kPhases> weights{};
  for (int phase = 0; phase < kPhases; ++phase) {
    const double t = static_cast<double>(phase) / kPhases;
    weights.at(phase) = {fixed(far(1 + t)), fixed(near(t)), fixed(near(1 - t)), fixed(far(2 - t))};
  }
  return weights;
}

struct Taps {
  std::array<cv::v_int16x8, 2> pairs;  ///< the first two weights in turn, and the last two
  std::array<cv::v_float32x4, 4> single;
};

std::array<Taps, kPhases> make_taps() {
  std::array<Taps, kPhases> taps;
  for (std::size_t phase = 0; const std::array<int, 4>& w : make_weights()) {
    for (std::size_t i = 0; i < 4; ++i) {
      taps.at(phase).pairs.at(i / 2) =
          cv::v_reinterpret_as_s16(cv::v_setall_s32(w.at(i | 1) * 65536 + (w.at(i & 2) & 0xffff)));
      taps.at(phase).single.at(i) = cv::v_setall_f32(static_cast<float>(w.at(i)) / (1 << 2 * kBits));
    }
    ++phase;
  }
  return taps;
}

/// Each pixel as 16-bit channels in turn with its right neighbour's, so that one instruction weighs two taps.
void pair_up(const io::Image& source, std::vector<short>& paired) {
  paired.resize(8 * source.size.area());
  for (int64_t i = 0; i + 2 < source.size.area(); ++i) {
    std::array<std::uint8_t, 8> bytes{};
    std::memcpy(bytes.data(), &source.rgb[3 * i], 4);
    std::memcpy(bytes.data() + 4, &source.rgb[3 * i + 3], 4);
    const cv::v_int16x8 both = cv::v_reinterpret_as_s16(cv::v_load_expand(bytes.data()));
    cv::v_int16x8 in_turn;
    cv::v_int16x8 unused;
    cv::v_zip(both, cv::v_rotate_right<4>(both), in_turn, unused);
    cv::v_store(&paired[8 * i], in_turn);
  }
  // The last pair would read a byte too many that way.
  for (int64_t c = 0, i = source.size.area() - 2; c < 6; ++c)
    paired[8 * i + 2 * (c % 3) + c / 3] = source.rgb[3 * i + c];
}

}  // namespace

void warp_cubic(const io::Image& source, const std::array<double, 6>& map, const io::ImageView& out) {
  static const std::array<Taps, kPhases> kTaps = make_taps();
  thread_local std::vector<short> paired;
  pair_up(source, paired);
  const short* const pixels = paired.data();
  const int64_t width = source.size.width;
  const int64_t height = source.size.height;
  // Positions are in phases, with 32 bits of fraction.
  const auto fixed = [](double position) { return std::llround(std::ldexp(position * kPhases, 32)); };
  const int64_t step_u = fixed(map[0]);
  const int64_t step_v = fixed(map[3]);
  for (int64_t y = 0; y < out.size.height; ++y) {
    int64_t u = fixed(map[1] * static_cast<double>(y) + map[2] + 0.5 / kPhases);
    int64_t v = fixed(map[4] * static_cast<double>(y) + map[5] + 0.5 / kPhases);
    std::uint8_t* to = out.at(0, y);
    for (const std::uint8_t* end = to + 3 * out.size.width; to != end; to += 3, u += step_u, v += step_v) {
      const auto first = [](int64_t position, int64_t length) {
        return std::clamp<int64_t>((position >> 32) / kPhases - 1, 0, length - 4);
      };
      const Taps& across = kTaps[(u >> 32) & (kPhases - 1)];
      const Taps& down = kTaps[(v >> 32) & (kPhases - 1)];
      const short* row = pixels + 8 * (first(v, height) * width + first(u, width));
      cv::v_float32x4 sum = cv::v_setzero_f32();
      for (const cv::v_float32x4& weight : down.single) {
        const cv::v_int32x4 left = cv::v_dotprod(cv::v_load(row), across.pairs[0]);
        sum = cv::v_muladd(weight, cv::v_cvt_f32(cv::v_dotprod(cv::v_load(row + 16), across.pairs[1], left)),
                           sum);
        row += 8 * width;
      }
      const cv::v_int16x8 narrow = cv::v_pack(cv::v_round(sum), cv::v_setzero_s32());
      const unsigned rgb = cv::v_reinterpret_as_u32(cv::v_pack_u(narrow, narrow)).get0();
      std::memcpy(to, &rgb, 3);
    }
  }
}

}  // namespace oncoscale::training
