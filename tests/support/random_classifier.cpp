#include "tests/support/random_classifier.hpp"

#include <cmath>
#include <numeric>
#include <random>

#include "tests/support/onnx_builder.hpp"

namespace oncoscale::test {
namespace {

using Array = RandomClassifier::Array;
using Step = RandomClassifier::Step;

struct Axis {
  int64_t size = 1, stride = 1, dilation = 1;
  [[nodiscard]] int64_t outputs(int64_t inputs) const {
    return (inputs - (size - 1) * dilation - 1) / stride + 1;
  }
};

/// out[c, y, x] = reduce(c, the window's values over the channels of c's group, in ONNX's order).
template <class Reduce>
Step sliding(int64_t channels, int64_t groups, Axis y, Axis x, Reduce reduce) {
  return [=](const Array& in) {
    Array out{channels, y.outputs(in.height), x.outputs(in.width)};
    const int64_t span = in.channels / groups;
    std::vector<int64_t> offsets;
    for (int64_t k = 0; k < span * y.size * x.size; ++k)
      offsets.push_back((k / x.size / y.size * in.height + k / x.size % y.size * y.dilation) * in.width +
                        k % x.size * x.dilation);
    std::vector<double> window(offsets.size());
    for (int64_t c = 0; c < channels; ++c) {
      const int64_t first = c / (channels / groups) * span;
      for (int64_t top = 0; top < out.height * y.stride; top += y.stride) {
        for (int64_t left = 0; left < out.width * x.stride; left += x.stride) {
          const double* corner = &in.values[(first * in.height + top) * in.width + left];
          std::ranges::transform(offsets, window.begin(), [&](int64_t offset) { return corner[offset]; });
          out.values.push_back(reduce(c, window));
        }
      }
    }
    return out;
  };
}

Array softmax(Array array) {
  double sum = 0;
  for (double& value : array.values) sum += value = std::exp(value);
  for (double& value : array.values) value /= sum;
  return array;
}

double sigmoid(double x) {
  return 1 / (1 + std::exp(-x));
}

/// Adds each layer twice over: to the file, and to the steps.
class Grower {
 public:
  Grower(std::mt19937& random, Size patch)
      : file(patch),
        random_(random),
        now_{3, patch.height, patch.width, std::vector<double>(3 * patch.area())} {}

  int64_t pick(int64_t least, int64_t greatest) {
    return least + static_cast<int64_t>(random_() % (greatest - least + 1));
  }

  void convolve() {
    const int64_t groups = pick(0, 2) == 0 ? std::gcd(now_.channels, pick(2, 6)) : 1;
    convolve(groups * pick(1, groups == 1 ? 20 : 3), groups, axis(now_.height), axis(now_.width));
  }

  void pool() {
    const bool average = pick(0, 1) == 0;
    const Axis y = axis(now_.height);
    const Axis x = axis(now_.width);
    add(file.node(average ? "AveragePool" : "MaxPool", {top_}, attributes(y, x)),
        sliding(now_.channels, now_.channels, y, x, [=](int64_t, const std::vector<double>& window) {
          return average ? std::reduce(window.begin(), window.end()) / static_cast<double>(window.size())
                         : std::ranges::max(window);
        }));
  }

  void activate() {
    const int64_t kind = pick(0, 3);
    const std::array names{"Relu", "LeakyRelu", "Tanh", "Sigmoid"};
    each(file.node(names.at(kind), {top_},
                   kind == 1 ? OnnxBuilder::Attributes{{"alpha", 0.25F}} : OnnxBuilder::Attributes{}),
         [=](int64_t, double x) {
           return std::array{std::max(x, 0.0), std::max(x, x / 4), std::tanh(x), sigmoid(x)}.at(kind);
         });
  }

  void normalise() {
    const Dims dims{now_.channels};
    const std::vector<float> scale = draw(now_.channels, -1.5F, 1.5F);
    const std::vector<float> bias = draw(now_.channels, -0.5F, 0.5F);
    const std::vector<float> mean = draw(now_.channels, -0.5F, 0.5F);
    const std::vector<float> variance = draw(now_.channels, 0.5F, 2);
    each(file.node("BatchNormalization",
                   {top_, file.floats(dims, scale), file.floats(dims, bias), file.floats(dims, mean),
                    file.floats(dims, variance)},
                   {{"epsilon", 0.125F}}),
         [=](int64_t c, double x) {
           return scale[c] * (x - mean[c]) / std::sqrt(variance[c] + 0.125) + bias[c];
         });
  }

  void calculate() {
    const int64_t kind = pick(0, 4);
    const std::vector<float> k = draw(now_.channels, 0.6F, 1.4F);
    const std::string constant = file.floats(flat_ ? Dims{now_.channels} : Dims{now_.channels, 1, 1}, k);
    const std::array names{"Add", "Sub", "Mul", "Div", "Sub"};
    each(file.node(names.at(kind), kind == 4 ? std::vector{constant, top_} : std::vector{top_, constant}),
         [=](int64_t c, double x) {
           return std::array{x + k[c], x - k[c], x * k[c], x / k[c], k[c] - x}.at(kind);
         });
  }

  /// x + f(x), or x * f(x).
  void branch() {
    const std::string skip = top_;
    convolve(now_.channels, 1, {}, {});
    activate();
    const std::array branch{steps.end()[-2], steps.back()};
    const bool sum = pick(0, 1) == 0;
    steps.resize(steps.size() - 2);
    add(file.node(sum ? "Add" : "Mul", {skip, top_}), [=](const Array& in) {
      Array out = branch[1](branch[0](in));
      std::ranges::transform(in.values, out.values, out.values.begin(),
                             [&](double a, double b) { return sum ? a + b : a * b; });
      return out;
    });
  }

  void flatten() {
    const int64_t how = pick(0, 2);
    std::string shape = file.integers({2}, {-1, std::ssize(now_.values)});
    if (how == 2) {  // x.view(x.size(0), -1)
      const std::string batch = file.node("Gather", {file.node("Shape", {top_}), file.integers({}, {0})});
      shape = file.node("Concat",
                        {file.node("Unsqueeze", {batch, file.integers({1}, {0})}), file.integers({1}, {-1})},
                        {{"axis", 0}});
    }
    add(how == 0 ? file.node("Flatten", {top_}) : file.node("Reshape", {top_, shape}), [](const Array& in) {
      return Array{std::ssize(in.values), 1, 1, in.values};
    });
    flat_ = true;
  }

  void dense(int64_t outputs) {
    const int64_t inputs = now_.channels;
    const std::vector<float> matrix = draw_weights(outputs, inputs);
    const std::vector<float> bias = draw(outputs, -0.5F, 0.5F);
    const bool gemm = pick(0, 1) == 0;
    const std::string weights = file.floats(gemm ? Dims{outputs, inputs} : Dims{inputs, outputs}, matrix);
    const std::string offsets = file.floats({outputs}, bias);
    add(gemm ? file.node("Gemm", {top_, weights, offsets}, {{"transB", 1}, {"alpha", 0.5F}, {"beta", 2.0F}})
             : file.node("Add", {file.node("MatMul", {top_, weights}), offsets}),
        sliding(outputs, 1, {}, {}, [=](int64_t o, const std::vector<double>& x) {
          double sum = 0;
          for (int64_t i = 0; i < inputs; ++i) sum += x[i] * matrix[gemm ? o * inputs + i : i * outputs + o];
          return gemm ? sum / 2 + 2 * bias[o] : sum + bias[o];
        }));
  }

  void pass() { top_ = file.node(pick(0, 1) == 0 ? "Dropout" : "Identity", {top_}); }

  /// The steps always give probabilities; the file may end in logits or logarithms.
  void conclude() {
    const int64_t how = pick(0, 2);
    if (now_.channels == 1)
      return each(how == 0 ? top_ : file.node("Sigmoid", {top_}),
                  [](int64_t, double x) { return sigmoid(x); });
    add(how == 0 ? top_ : file.node(how == 1 ? "Softmax" : "LogSoftmax", {top_}, {{"axis", 1}}), softmax);
  }

  OnnxBuilder file;
  std::vector<Step> steps;

 private:
  std::vector<float> draw(int64_t count, float least, float greatest) {
    std::vector<float> values(count);
    for (float& value : values) value = least + (greatest - least) * static_cast<float>(pick(0, 9999)) / 9999;
    return values;
  }

  std::vector<float> draw_weights(int64_t outputs, int64_t inputs) {
    const float bound = 2.4F / std::sqrt(static_cast<float>(inputs));
    return draw(outputs * inputs, -bound, bound);
  }

  Axis axis(int64_t inputs) {
    const Axis drawn{pick(1, 4), std::array{1, 1, 2, 2, 3}.at(pick(0, 4)), pick(0, 2) == 0 ? pick(2, 3) : 1};
    return (drawn.size - 1) * drawn.dilation < inputs ? drawn : Axis{};
  }

  static OnnxBuilder::Attributes attributes(Axis y, Axis x) {
    return {{"kernel_shape", Dims{y.size, x.size}},
            {"strides", Dims{y.stride, x.stride}},
            {"dilations", Dims{y.dilation, x.dilation}}};
  }

  void convolve(int64_t outputs, int64_t groups, Axis y, Axis x) {
    const int64_t inputs = now_.channels / groups;
    const std::vector<float> weights = draw_weights(outputs, inputs * y.size * x.size);
    const std::vector<float> bias = draw(outputs, -0.5F, 0.5F);
    OnnxBuilder::Attributes all = attributes(y, x);
    all["group"] = static_cast<int>(groups);
    add(file.node(
            "Conv",
            {top_, file.floats({outputs, inputs, y.size, x.size}, weights), file.floats({outputs}, bias)},
            all),
        sliding(outputs, groups, y, x, [=](int64_t o, const std::vector<double>& window) {
          return std::inner_product(window.begin(), window.end(), &weights[o * window.size()],
                                    double{bias[o]});
        }));
  }

  template <class Function>
  void each(const std::string& tensor, Function function) {
    add(tensor, sliding(now_.channels, now_.channels, {}, {},
                        [=](int64_t c, const std::vector<double>& one) { return function(c, one[0]); }));
  }

  void add(const std::string& tensor, Step step) {
    top_ = tensor;
    now_ = steps.emplace_back(std::move(step))(now_);
  }

  std::mt19937& random_;
  Array now_;  // only its shape matters
  std::string top_ = OnnxBuilder::kInput;
  bool flat_ = false;
};

}  // namespace

RandomClassifier::RandomClassifier(unsigned seed) {
  std::mt19937 random(seed);
  const auto side = [&] { return static_cast<int64_t>(5 + random() % 16); };
  patch = {side(), side()};
  Grower grower(random, patch);
  if (grower.pick(0, 3) == 0) grower.calculate();
  grower.convolve();
  for (int64_t layers = grower.pick(1, 6); layers > 0; --layers) {
    constexpr std::array<void (Grower::*)(), 9> kLayers{
        &Grower::convolve, &Grower::convolve,  &Grower::pool,      &Grower::pool,  &Grower::activate,
        &Grower::activate, &Grower::normalise, &Grower::calculate, &Grower::branch};
    (grower.*kLayers.at(grower.pick(0, 8)))();
  }
  grower.flatten();
  if (grower.pick(0, 1) == 0) {
    grower.dense(grower.pick(1, 24));
    if (grower.pick(0, 1) == 0) grower.normalise();
    grower.activate();
    grower.pass();
  }
  classes = static_cast<int>(grower.pick(1, 3));
  grower.dense(classes);
  grower.conclude();
  onnx = grower.file.finish({{"mpp", "0.5"}, {"nucleus_class", std::to_string(classes - 1)}});
  steps_ = std::move(grower.steps);
}

double RandomClassifier::classify(const std::uint8_t* rgb, int64_t row_bytes) const {
  Array array{3, patch.height, patch.width};
  for (int64_t i = 0; i < 3 * patch.area(); ++i) {
    const std::uint8_t byte =
        rgb[i / patch.width % patch.height * row_bytes + i % patch.width * 3 + i / patch.area()];
    array.values.push_back(byte / 255.0);
  }
  for (const Step& step : steps_) array = step(array);
  return array.values.back();
}

std::vector<std::uint8_t> random_pixels(Size size, unsigned seed) {
  std::vector<std::uint8_t> rgb(3 * size.area());
  std::ranges::generate(
      rgb, [random = std::mt19937(seed)]() mutable { return static_cast<std::uint8_t>(random()); });
  return rgb;
}

double error_against_patches(unsigned seed,
                             const std::function<std::unique_ptr<nn::Backend>(nn::DenseNetwork)>& make) {
  const RandomClassifier classifier(seed);
  const nn::Model model = nn::parse_model(classifier.onnx);
  const int64_t full = nn::network_stride(model);
  double worst = 0;
  for (int64_t stride = 1; stride <= full; ++stride) {
    if (full % stride != 0) continue;
    const nn::DenseNetwork dense = nn::to_dense(model, {.output_index = classifier.classes - 1}, stride);
    const std::unique_ptr<nn::Backend> backend = make(dense);
    const std::unique_ptr<nn::Engine> engine = backend->make_engine();
    for (const Size map : {Size{1, 1}, Size{2, 35}, Size{19, 3}}) {
      const Size size = dense.input_size(map);
      const std::vector<std::uint8_t> rgb = random_pixels(size, seed);
      std::vector<float> values(map.area(), NAN);
      engine->run(rgb.data(), map, values.data());
      for (int64_t i = 0; i < map.area(); ++i) {
        const double wanted = classifier.classify(
            &rgb[3 * stride * (i / map.width * size.width + i % map.width)], 3 * size.width);
        worst = std::max(worst, std::isnan(values[i]) ? INFINITY : std::abs(values[i] - wanted));
      }
    }
  }
  return worst;
}

}  // namespace oncoscale::test
