#include "nn/cpu/row_ops.hpp"

#include <span>

namespace oncoscale::nn {
namespace {

template <class Use>
void with_values(const Rows& rows, Use use) {
  if (rows.narrow) {
    use(reinterpret_cast<const Bf16*>(rows.data));
  } else {
    use(reinterpret_cast<const float*>(rows.data));
  }
}

/// row[i] = combine(row[i], the same channel of input pixel `first + x * step`), for each output pixel x.
template <class Combine>
void accumulate(const Rows& in, int64_t first, int64_t step, std::span<float> row, Combine combine) {
  const int64_t run = step == 1 ? std::ssize(row) : in.channels;  // one long loop where the input has no gaps
  with_values(in, [&](const auto* values) {
    for (int64_t start = 0; start < std::ssize(row); start += run) {
      const auto* source = values + first * in.channels + start * step;
      float* target = &row[start];
      for (int64_t i = 0; i < run; ++i) target[i] = combine(target[i], widen(source[i]));
    }
  });
}

void pool_row(const Pool& pool, const Rows& in, std::span<float> row) {
  const auto& [y, x] = pool.window;
  for (int64_t tap = 1; tap < int64_t{y.count} * x.count; ++tap) {
    const Rows line = in.from_row(tap / x.count * y.dilation);
    const int64_t first = tap % x.count * x.dilation;
    if (pool.average) {
      accumulate(line, first, x.stride, row, std::plus<>{});
    } else {
      accumulate(line, first, x.stride, row, [](float a, float b) { return a > b ? a : b; });
    }
  }
  if (!pool.average) return;
  for (float& value : row) value /= static_cast<float>(y.count * x.count);
}

void pointwise_row(const Pointwise& op, std::span<float> row) {
  const std::size_t channels = op.scale.size();
  for (std::size_t start = 0; start < row.size(); start += channels) {
    for (std::size_t c = 0; c < channels; ++c) row[start + c] = row[start + c] * op.scale[c] + op.shift[c];
  }
  const Activation activation = op.activation;
  if (activation.kind == Activation::relu) {  // written without a branch, so that it vectorises
    for (float& value : row) value = std::max(value, 0.0F) + activation.slope * std::min(value, 0.0F);
  } else if (activation.kind != Activation::none) {
    for (float& value : row) value = activate(activation, value);
  }
}

void softmax_row(const Softmax& softmax, std::size_t channels, std::span<float> row) {
  for (std::size_t start = 0; start < row.size(); start += channels) {
    const std::span<float> pixel = row.subspan(start, channels);
    const float largest = std::ranges::max(pixel);
    float sum = 0;
    for (float& value : pixel) {
      const float power = std::exp(value - largest);
      value = softmax.logarithm ? value - largest : power;
      sum += power;
    }
    for (float& value : pixel) value = softmax.logarithm ? value - std::log(sum) : value / sum;
  }
}

}  // namespace

void compute_row(const Layer& layer, const Rows& a, const Rows& b, const Rows& out,
                 std::vector<float>& scratch) {
  const std::size_t count = out.width * out.channels;
  if (out.narrow && scratch.size() < count) scratch.resize(count);
  const std::span<float> row(out.narrow ? scratch.data() : reinterpret_cast<float*>(out.data), count);

  accumulate(a, 0, layer.window().x.stride, row, [](float /*old*/, float value) { return value; });
  std::visit(Overloaded{[](const Conv&) {}, [&](const Pool& pool) { pool_row(pool, a, row); },
                        [&](const Pointwise& op) { pointwise_row(op, row); },
                        [&](const Softmax& softmax) { softmax_row(softmax, out.channels, row); },
                        [&](const Binary& binary) {
                          accumulate(b, 0, 1, row,
                                     [=](float x, float y) { return calculate(binary.arithmetic, x, y); });
                        }},
             layer.op);
  if (out.narrow)
    std::ranges::transform(row, reinterpret_cast<Bf16*>(out.data),
                           [](float value) { return to_bf16(value); });
}

}  // namespace oncoscale::nn
