#include "nn/calibration.hpp"
#include "nn/cpu/planar/engine.hpp"

namespace oncoscale::nn {

RangeFinder::RangeFinder(const DenseNetwork& dense) {
  for (const Shape& shape : tensor_shapes(dense.network, dense.patch))
    ranges_.emplace_back(ranges_.empty() ? 0 : shape.channels, Range{INFINITY, -INFINITY});
  engine_ =
      planar::make_watched_engine(dense, [this](int tensor, int64_t channel, std::span<const float> row) {
        auto [low, high] = ranges_[tensor][channel];
        for (const float value : row) {
          low = std::min(low, value);
          high = std::max(high, value);
        }
        ranges_[tensor][channel] = {low, high};
      });
}

}  // namespace oncoscale::nn
