#include "nn/backend.hpp"

#include <new>
#include <utility>

namespace oncoscale::nn {

Buffer allocate_aligned(std::size_t bytes) {
  constexpr std::align_val_t kCacheLine{64};
  return {static_cast<std::byte*>(::operator new(bytes, kCacheLine)),
          [](std::byte* memory) { ::operator delete(memory, kCacheLine); }};
}

void require_within_limit(int64_t engine_bytes) {
  constexpr int64_t kLimit = int64_t{2} << 30;
  if (engine_bytes > kLimit) {
    fail("the model needs {} MiB a thread, over the limit of {}; use a smaller --tile or a larger --stride",
         engine_bytes >> 20, kLimit >> 20);
  }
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

bool fits_fp16(const DenseNetwork& dense) {
  constexpr float kSafe = 4096;  // a sixteenth of its greatest
  const auto fits = [](float value) { return std::abs(value) <= kSafe; };
  for (const std::vector<Range>& tensor : dense.ranges) {
    if (!std::ranges::all_of(tensor, fits, &Range::low) || !std::ranges::all_of(tensor, fits, &Range::high))
      return false;
  }
  return dense.calibrated() && std::ranges::all_of(dense.network.layers, [&](const Layer& layer) {
           const auto* conv = std::get_if<Conv>(&layer.op);
           return conv == nullptr ||
                  (std::ranges::all_of(conv->weights, fits) && std::ranges::all_of(conv->bias, fits));
         });
}

}  // namespace oncoscale::nn
