#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

namespace oncoscale {

/// SplitMix64. Unlike the standard library's distributions, it gives the same numbers on every platform, and
/// is cheap enough to seed anew for each sample.
class Random {
 public:
  explicit Random(std::uint64_t seed, std::uint64_t stream = 0) : state_(mix(seed + kStep) ^ mix(~stream)) {}

  static std::uint64_t mix(std::uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
  }

  std::uint64_t bits() { return mix(state_ += kStep); }
  std::int64_t below(std::int64_t count) { return static_cast<std::int64_t>(bits() % count); }
  double uniform(double least = 0, double greatest = 1) {
    return least + (greatest - least) * static_cast<double>(bits() >> 11) * 0x1p-53;
  }
  bool chance(double probability) { return uniform() < probability; }
  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(uniform(0, 2 * std::numbers::pi));
  }

 private:
  static constexpr std::uint64_t kStep = 0x9e3779b97f4a7c15;
  std::uint64_t state_;
};

/// Where `index` goes in a random permutation of [0, count), which takes no memory: a Feistel network on the
/// next power of four, applied until the result is in range.
inline std::int64_t shuffled(std::int64_t index, std::int64_t count, std::uint64_t key) {
  int half = 1;
  while (std::int64_t{1} << 2 * half < count) ++half;
  const std::uint64_t mask = (std::uint64_t{1} << half) - 1;
  std::uint64_t x = index;
  do {
    for (std::uint64_t round = 0; round < 6; ++round)
      x = (x & mask) << half | ((x >> half ^ Random::mix(key + (round << 40) + (x & mask))) & mask);
  } while (x >= static_cast<std::uint64_t>(count));
  return static_cast<std::int64_t>(x);
}

}  // namespace oncoscale
