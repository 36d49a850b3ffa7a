#include "nn/cpu/train_loops.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "core/geometry.hpp"

// Highway compiles this file once for each instruction set, and picks one at run time. The loops are plain,
// and shaped so that the compiler vectorises them for any number of channels.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/cpu/train_loops.cpp"
#include <hwy/foreach_target.h>  // must come before highway.h
#include <hwy/highway.h>

#include <utility>

HWY_BEFORE_NAMESPACE();
namespace oncoscale::nn::HWY_NAMESPACE {
namespace {

struct Part {
  int index, count;

  [[nodiscard]] int64_t begin(int64_t items) const { return items * index / count; }
  [[nodiscard]] int64_t end(int64_t items) const { return items * (index + 1) / count; }
};

/// A part of a batch as runs of whole pixels, with values by channel repeated to the length of a run.
struct Runs {
  Runs(const Batch& batch, Part part)
      : channels(batch.channels),
        length(round_up(256, std::lcm(channels, int64_t{channels < 64 ? 16 : 1}))),
        begin(part.begin(batch.pixels()) * channels),
        end(part.end(batch.pixels()) * channels) {}

  [[nodiscard]] std::vector<float> repeated(const float* by_channel) const {
    std::vector<float> values(length);
    for (int64_t at = 0; at < length; at += channels) std::copy_n(by_channel, channels, &values[at]);
    return values;
  }

  int64_t channels, length, begin, end;
};

bool is_piecewise_linear(const Line& line) {
  return line.activation.kind == Activation::none || line.activation.kind == Activation::relu;
}

float gain_below_zero(const Line& line) {
  return line.activation.kind == Activation::relu ? line.activation.slope : 1;
}

template <class Body>
void run_items(const Body body, Part part) {
  const int64_t end = part.end(body.count());
#pragma omp simd
  for (int64_t i = part.begin(body.count()); i < end; ++i) body(i);
}

template <class Body>
void run(const Body& body, Part part) {
  run_items(body, part);
}

void run(const LineForward& kernel, Part part) {
  if (!is_piecewise_linear(kernel.line)) return run_items(kernel, part);
  const Runs runs(kernel.in, part);
  const std::vector<float> scale = runs.repeated(kernel.line.scale);
  const std::vector<float> shift = runs.repeated(kernel.line.shift);
  const Line line = kernel.line;
  const float below = gain_below_zero(line);
  for (int64_t at = runs.begin; at < runs.end; at += runs.length) {
    const float* in = kernel.in.data + at;
    float* out = kernel.out + at;
    const int64_t count = std::min(runs.length, runs.end - at);
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) {
      const float z = line.floored(in[i]) * scale[i] + shift[i];
      out[i] = z * (z > 0 ? 1 : below);
    }
  }
}

void run(const LineBackward& kernel, Part part) {
  if (!is_piecewise_linear(kernel.line)) return run_items(kernel, part);
  const Runs runs(kernel.in, part);
  const std::vector<float> scale = runs.repeated(kernel.line.scale);
  const std::vector<float> shift = runs.repeated(kernel.line.shift);
  const std::vector<float> slope = runs.repeated(kernel.slope);
  const std::vector<float> offset = runs.repeated(kernel.offset);
  const float floor = kernel.line.floor;
  const float below = gain_below_zero(kernel.line);
  for (int64_t at = runs.begin; at < runs.end; at += runs.length) {
    const float* in = kernel.in.data + at;
    const float* d_out = kernel.d_out + at;
    float* d_in = kernel.d_in + at;
    const int64_t count = std::min(runs.length, runs.end - at);
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) {
      const float x = in[i];
      const float g = d_out[i] * (x * scale[i] + shift[i] > 0 ? 1 : below);
      d_in[i] = (g * scale[i] + x * slope[i] + offset[i]) * (x <= floor ? 0.0F : 1.0F);
    }
  }
}

void run(const SumChannels& kernel, Part part) {
  if (!is_piecewise_linear(kernel.line)) return run_items(kernel, part);
  constexpr int64_t kRunsInFloat = 64;  // and then their sums go into doubles
  const Runs runs(kernel.in, part);
  const bool backward = kernel.d_out != nullptr;
  const std::vector<float> scale = backward ? runs.repeated(kernel.line.scale) : std::vector<float>();
  const std::vector<float> shift = backward ? runs.repeated(kernel.line.shift) : std::vector<float>();
  const Line line = kernel.line;
  const float below = gain_below_zero(line);
  double* sums = kernel.sums.values + 2 * runs.channels * part.index;
  std::fill_n(sums, 2 * runs.channels, 0.0);
  std::vector<float> plain(runs.length);
  std::vector<float> weighted(runs.length);
  for (int64_t at = runs.begin, done = 1; at < runs.end; at += runs.length, ++done) {
    const float* in = kernel.in.data + at;
    const int64_t count = std::min(runs.length, runs.end - at);
    if (backward) {
      const float* d_out = kernel.d_out + at;
#pragma omp simd
      for (int64_t i = 0; i < count; ++i) {
        const float x = line.floored(in[i]);
        const float g = d_out[i] * (x * scale[i] + shift[i] > 0 ? 1 : below);
        plain[i] += g;
        weighted[i] += g * x;
      }
    } else {
#pragma omp simd
      for (int64_t i = 0; i < count; ++i) {
        const float x = line.floored(in[i]);
        plain[i] += x;
        weighted[i] += x * x;
      }
    }
    if (done % kRunsInFloat != 0 && at + count < runs.end) continue;
    for (int64_t first = 0; first < runs.length; first += runs.channels) {
      for (int64_t c = 0; c < runs.channels; ++c) {
        sums[2 * c] += std::exchange(plain[first + c], 0.0F);
        sums[2 * c + 1] += std::exchange(weighted[first + c], 0.0F);
      }
    }
  }
}

/// Calls visit(offset in the output, offset in the input, tap) for every tap of the part's images.
template <class Visit>
void for_each_tap(const Pooling& pool, Part part, Visit visit) {
  std::vector<int64_t> taps;
  for (int tap = 0; tap < pool.taps(); ++tap) taps.push_back(pool.source({}, tap));
  for (int64_t n = part.begin(pool.out.count); n < part.end(pool.out.count); ++n) {
    for (int64_t y = 0; y < pool.out.height; ++y) {
      for (int64_t x = 0; x < pool.out.width; ++x) {
        const int64_t corner = pool.in.offset({n, y * pool.window.y.stride, x * pool.window.x.stride, 0});
        for (std::size_t tap = 0; tap < taps.size(); ++tap)
          visit(pool.out.offset({n, y, x, 0}), corner + taps[tap], tap);
      }
    }
  }
}

void run(const PoolForward& kernel, Part part) {
  const Pooling pool = kernel.pool;
  if (pool.average) return run_items(kernel, part);
  for_each_tap(pool, part, [&](int64_t to, int64_t from, std::size_t tap) HWY_ATTR {
    const float* in = pool.in.data + from;
    float* out = pool.out.data + to;
    const float* best = tap == 0 ? in : out;
#pragma omp simd
    for (int64_t c = 0; c < pool.in.channels; ++c) out[c] = std::max(best[c], in[c]);
  });
}

void run(const PoolBackward& kernel, Part part) {
  const Pooling pool = kernel.pool;
  const auto tiles = [](Taps taps, int64_t in, int64_t out) {
    return taps.extent() == taps.count && taps.count == taps.stride && out * taps.count == in;
  };
  if (pool.average) return run_items(kernel, part);
  // Windows that tile the input write each value once, so nothing need be cleared or read back.
  const bool once = tiles(pool.window.y, pool.in.height, pool.out.height) &&
                    tiles(pool.window.x, pool.in.width, pool.out.width);
  const int64_t image = pool.in.size() / pool.in.count;
  if (!once)
    std::fill(kernel.d_in + part.begin(pool.in.count) * image, kernel.d_in + part.end(pool.in.count) * image,
              0.0F);
  std::vector<float> unclaimed(pool.in.channels);
  const std::vector<float> zeros(pool.in.channels);
  for_each_tap(pool, part, [&](int64_t to, int64_t from, std::size_t tap) HWY_ATTR {
    const float* in = pool.in.data + from;
    const float* out = pool.out.data + to;
    const float* left = tap == 0 ? kernel.d_out + to : unclaimed.data();
    float* d_in = kernel.d_in + from;
    const float* before = once ? zeros.data() : d_in;
#pragma omp simd
    for (int64_t c = 0; c < pool.in.channels; ++c) {
      const float won = left[c] * (in[c] == out[c] ? 1.0F : 0.0F);
      unclaimed[c] = left[c] - won;
      d_in[c] = before[c] + won;
    }
  });
}

}  // namespace

void run_vectors(const TrainKernel& kernel, int part, int parts) {
  std::visit([&](const auto& body) HWY_ATTR { run(body, {part, parts}); }, kernel);
}

}  // namespace oncoscale::nn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oncoscale::nn {

HWY_EXPORT(run_vectors);

void run_part(const TrainKernel& kernel, int part, int parts) {
  HWY_DYNAMIC_DISPATCH(run_vectors)(kernel, part, parts);
}

}  // namespace oncoscale::nn
#endif
