#include "nn/backend.hpp"

#include <new>
#include <utility>

namespace oncoscale::nn {

Buffer allocate_aligned(std::size_t bytes) {
  constexpr std::align_val_t kCacheLine{64};
  return {static_cast<std::byte*>(::operator new(bytes, kCacheLine)),
          [](std::byte* memory) { ::operator delete(memory, kCacheLine); }};
}

std::vector<bool> narrow_tensors(const Network& network, Precision precision, bool wide_last_conv) {
  std::vector<bool> narrow(network.layers.size() + 1);
  if (precision == Precision::fp32) return narrow;
  for (int tensor = network.output(); tensor > 0; --tensor) {
    const Layer& layer = network.layers[tensor - 1];
    const bool narrow_conv = std::holds_alternative<Conv>(layer.op) && !std::exchange(wide_last_conv, false);
    if (narrow_conv || (std::holds_alternative<Pool>(layer.op) && narrow[tensor]))
      narrow[layer.inputs[0]] = true;
  }
  return narrow;
}

}  // namespace oncoscale::nn
