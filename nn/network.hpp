#pragma once

#include <string>
#include <variant>
#include <vector>

#include "core/geometry.hpp"
#include "nn/scalar.hpp"

namespace oncoscale::nn {

/// Tensors are channels-last everywhere: (height, width, channels).
struct Shape {
  int64_t height = 0, width = 0, channels = 0;

  [[nodiscard]] int64_t size() const { return height * width * channels; }
  friend bool operator==(const Shape&, const Shape&) = default;
};

/// Also stands for a dense layer, as a kernel as large as its input.
struct Conv {
  Window window;
  int groups = 1;
  std::vector<float> weights;  // (outputs, window.y.count, window.x.count, inputs / groups)
  std::vector<float> bias;     // (outputs)
  Activation activation;
};

struct Pool {
  Window window;
  bool average = false;  ///< or else the maximum
};

/// activation(x * scale + shift), by channel: batch norm, arithmetic with constants, a lone activation.
struct Pointwise {
  std::vector<float> scale, shift;  // (channels)
  Activation activation;

  static Pointwise uniform(int64_t channels, float scale, float shift, Activation activation = {});
  [[nodiscard]] bool only_activates() const;
};

/// Over the channels of each pixel.
struct Softmax {
  bool logarithm = false;
};

/// Of two tensors of one shape.
struct Binary {
  Arithmetic arithmetic = Arithmetic::add;
};

struct Layer {
  std::string name;
  std::variant<Conv, Pool, Pointwise, Softmax, Binary> op;
  std::vector<int> inputs;  ///< tensor 0 is the network's input, and tensor i + 1 the output of layer i
  std::string output;       ///< the ONNX file's name for the tensor that it makes

  /// A single tap for layers that look at one pixel.
  [[nodiscard]] Window window() const;
  [[nodiscard]] std::string describe() const;
};

/// Layers in the order they run, on an input of three channels. The last layer gives the output.
struct Network {
  std::vector<Layer> layers;

  /// Appends a layer and returns the tensor that it makes.
  int add(Layer layer);
  [[nodiscard]] int output() const { return static_cast<int>(layers.size()); }
};

Shape output_shape(const Layer& layer, const std::vector<Shape>& tensors);
/// The shape of every tensor.
std::vector<Shape> tensor_shapes(const Network& network, Size input);
/// Only the layers that `tensor` depends on, which becomes the output.
Network pruned(Network network, int tensor);

int64_t parameter_count(const Network& network);
int64_t multiply_adds(const Network& network, Size input);

template <class... Visitors>
struct Overloaded : Visitors... {
  using Visitors::operator()...;
};
template <class... Visitors>
Overloaded(Visitors...) -> Overloaded<Visitors...>;

}  // namespace oncoscale::nn
