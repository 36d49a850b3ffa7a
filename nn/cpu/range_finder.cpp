#include "nn/calibration.hpp"
#include "nn/cpu/planar/engine.hpp"
#include "nn/cpu/planar/program.hpp"

namespace oncoscale::nn {

RangeFinder::RangeFinder(const DenseNetwork& dense)
    : dense_(dense),
      program_(std::make_shared<planar::Program>(
          planar::compile(dense.network, nullptr, planar::chosen_kernels()))) {}

void RangeFinder::watch(const std::uint8_t* rgb, Size map) {
  Ranges seen;
  for (const Shape& shape : tensor_shapes(dense_.network, dense_.patch))
    seen.emplace_back(seen.empty() ? 0 : shape.channels, Range{INFINITY, -INFINITY});
  const auto widen_range = [&](int tensor, int64_t channel, std::span<const float> row) {
    auto [low, high] = seen[tensor][channel];
    for (const float value : row) {
      low = std::min(low, value);
      high = std::max(high, value);
    }
    seen[tensor][channel] = {low, high};
  };
  std::vector<float> unused(map.area());
  planar::make_watched_engine(dense_, *program_, widen_range)->run(rgb, map, unused.data());
  const std::lock_guard lock(mutex_);
  merge_ranges(ranges_, seen);
}

}  // namespace oncoscale::nn
