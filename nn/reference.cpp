#include <limits>

#include "nn/backend.hpp"
#include "nn/quantise.hpp"

namespace oncoscale::nn {
namespace {

struct Tensor {
  Shape shape;
  std::vector<float> values;

  [[nodiscard]] double at(int64_t y, int64_t x, int64_t c) const {
    return values[(y * shape.width + x) * shape.channels + c];
  }
};

/// One element of a layer's output, straight from its definition.
struct Entry {
  const Tensor &a, &b;
  int64_t y, x, c;

  template <class Visit>
  void for_each_tap(const Window& window, Visit visit) const {
    for (int64_t i = 0; i < window.y.count; ++i) {
      for (int64_t j = 0; j < window.x.count; ++j) {
        visit(y * window.y.stride + i * window.y.dilation, x * window.x.stride + j * window.x.dilation);
      }
    }
  }

  static double activated(Activation activation, double value) {
    if (activation.kind == Activation::relu) return value > 0 ? value : value * activation.slope;
    if (activation.kind == Activation::tanh) return std::tanh(value);
    if (activation.kind == Activation::sigmoid) return 1 / (1 + std::exp(-value));
    return value;
  }

  double operator()(const Conv& conv) const {
    const int64_t inputs = a.shape.channels / conv.groups;
    const int64_t first = c / (std::ssize(conv.bias) / conv.groups) * inputs;
    const float* weight = &conv.weights[c * conv.weights.size() / conv.bias.size()];
    double sum = conv.bias[c];
    for_each_tap(conv.window, [&](int64_t row, int64_t column) {
      for (int64_t i = 0; i < inputs; ++i) sum += *weight++ * a.at(row, column, first + i);
    });
    return activated(conv.activation, sum);
  }

  /// Tensors that the processor holds as bytes are held here as the values that those stand for.
  [[nodiscard]] double in_int8(const Conv& conv, const Int8Conv& int8, const ByteScale& in,
                               const ByteScale& out) const {
    const int64_t inputs = a.shape.channels / conv.groups;
    const int64_t first = c / (std::ssize(conv.bias) / conv.groups) * inputs;
    const std::int8_t* weight = &int8.weights[c * conv.weights.size() / conv.bias.size()];
    std::int32_t sum = int8.bias[c];
    for_each_tap(conv.window, [&](int64_t row, int64_t column) {
      for (int64_t i = first; i < first + inputs; ++i)
        sum += *weight++ * in.to_byte(static_cast<float>(a.at(row, column, i)), i);
    });
    if (int8.to_bytes.empty()) return activated(conv.activation, static_cast<float>(sum) * int8.to_floats[c]);
    return out.low[c] + static_cast<double>(out.step[c]) * int8.to_bytes[c](sum);
  }

  double operator()(const Pool& pool) const {
    double sum = 0;
    double largest = -std::numeric_limits<double>::infinity();
    for_each_tap(pool.window, [&](int64_t row, int64_t column) {
      sum += a.at(row, column, c);
      largest = std::max(largest, a.at(row, column, c));
    });
    return pool.average ? sum / (pool.window.y.count * pool.window.x.count) : largest;
  }

  double operator()(const Pointwise& op) const {
    return activated(op.activation, a.at(y, x, c) * op.scale[c] + op.shift[c]);
  }

  double operator()(const Softmax& softmax) const {
    double largest = a.at(y, x, 0);
    for (int64_t i = 0; i < a.shape.channels; ++i) largest = std::max(largest, a.at(y, x, i));
    double sum = 0;
    for (int64_t i = 0; i < a.shape.channels; ++i) sum += std::exp(a.at(y, x, i) - largest);
    const double logarithm = a.at(y, x, c) - largest - std::log(sum);
    return softmax.logarithm ? logarithm : std::exp(logarithm);
  }

  double operator()(const Binary& binary) const {
    return calculate(binary.arithmetic, static_cast<float>(a.at(y, x, c)), static_cast<float>(b.at(y, x, c)));
  }
};

class ReferenceEngine : public Engine {
 public:
  ReferenceEngine(const DenseNetwork& dense, const Int8Network& int8) : dense_(dense), int8_(int8) {}

  void run(const std::uint8_t* rgb, Size map, float* probabilities) override {
    std::vector<Tensor> tensors;
    for (const Shape& shape : tensor_shapes(dense_.network, dense_.input_size(map)))
      tensors.push_back({shape, {}});
    for (int64_t i = 0; i < tensors[0].shape.size(); ++i)
      tensors[0].values.push_back(static_cast<float>(rgb[i]) - kByteOffset);

    for (std::size_t i = 0; i < dense_.network.layers.size(); ++i) {
      const Layer& layer = dense_.network.layers[i];
      Tensor& out = tensors[i + 1];
      for (int64_t n = 0; n < out.shape.size(); ++n) {
        const int64_t pixel = n / out.shape.channels;
        const Entry element{tensors[layer.inputs.front()], tensors[layer.inputs.back()],
                            pixel / out.shape.width, pixel % out.shape.width, n % out.shape.channels};
        out.values.push_back(static_cast<float>(
            int8_.convs.contains(i) ? element.in_int8(std::get<Conv>(layer.op), int8_.convs.at(i),
                                                      int8_.scales[layer.inputs[0]], int8_.scales[i + 1])
                                    : std::visit(element, layer.op)));
      }
    }
    for (int64_t n = 0; n < map.area(); ++n) {
      probabilities[n] =
          static_cast<float>(tensors.back().at(n / map.width, n % map.width, dense_.output_index));
    }
  }

 private:
  const DenseNetwork& dense_;
  const Int8Network& int8_;
};

class ReferenceBackend : public Backend {
 public:
  ReferenceBackend(DenseNetwork dense, Int8Network int8) : dense_(std::move(dense)), int8_(std::move(int8)) {}
  std::unique_ptr<Engine> make_engine() override { return std::make_unique<ReferenceEngine>(dense_, int8_); }

 private:
  DenseNetwork dense_;
  Int8Network int8_;  // empty in floats
};

}  // namespace

std::unique_ptr<Backend> make_reference_backend(DenseNetwork dense) {
  return std::make_unique<ReferenceBackend>(std::move(dense), Int8Network{});
}

std::unique_ptr<Backend> make_int8_reference_backend(DenseNetwork dense) {
  Int8Network int8 = quantise(dense);
  return std::make_unique<ReferenceBackend>(std::move(dense), std::move(int8));
}

}  // namespace oncoscale::nn
