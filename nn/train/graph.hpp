#pragma once

#include <span>
#include <variant>
#include <vector>

#include "core/random.hpp"
#include "nn/dense.hpp"
#include "nn/network.hpp"

namespace oncoscale::nn {

/// Every number that training changes, in one array, so that it travels and is stored whole.
struct Parameters {
  struct Segment {
    enum Kind {
      weights,
      offsets,     ///< biases and batch norm's scales, which do not decay
      statistics,  ///< batch norm's running means and variances; their "gradient" is the batch's own
      table        ///< embeddings, of which a step touches only some rows; it comes last, and does not decay
    };
    int64_t begin = 0, end = 0;
    Kind kind = weights;
  };

  std::vector<float> values;
  std::vector<Segment> segments;
  int64_t row_width = 0;  ///< of the table, if there is one

  [[nodiscard]] int64_t table_at() const {
    return row_width > 0 ? segments.back().begin : std::ssize(values);
  }
  void append(const std::vector<float>& more, Segment::Kind kind);
};

/// Its parameters are weights, laid out as Conv::weights, and then any bias.
struct Convolve {
  Window window;
  int groups = 1;
  int64_t outputs = 0;
  bool bias = true;
};

/// Batch norm, with a ReLU on either side fused in. Its parameters are scales, shifts, means and variances.
struct Normalise {
  static constexpr float kEpsilon = 1e-5F;
  bool relu_before = false, relu_after = false;
};

struct Dropout {
  float rate = 0;
};

struct Node {
  /// A Pointwise node is fixed: it has no parameters.
  using Op = std::variant<Convolve, Normalise, Dropout, Pool, Pointwise, Softmax, Binary>;
  Op op;
  std::vector<int> inputs;     ///< numbered as a Layer's
  int64_t begin = 0, end = 0;  ///< its parameters
};

/// A patch classifier that can be trained, from RGB in 0..1 to one score for each class.
struct Graph {
  explicit Graph(Size patch_size) : patch(patch_size) {}

  Size patch;
  std::vector<Node> nodes;
  Parameters parameters;             ///< as training starts
  bool gives_probabilities = false;  ///< or else logits

  // Each of these works on the last tensor.
  void convolve(const Convolve& op, Random& random);
  /// A convolution over all that is left of the patch.
  void dense(int64_t outputs, bool bias, Random& random);
  void normalise(const Normalise& op);
  void activate(Activation activation);
  /// For an op without parameters.
  void add(Node::Op op);

  /// Of every tensor. On more than a patch, a graph without padding answers for a grid of patches.
  [[nodiscard]] std::vector<Shape> shapes(Size input) const;
  [[nodiscard]] Shape output() const { return shapes(patch).back(); }
  /// Of its structure and first values.
  [[nodiscard]] std::uint64_t hash() const;
};

/// The network that a graph with these parameters computes, ending in probabilities.
Network freeze(const Graph& graph, std::span<const float> parameters);

/// A model as a graph, whose convolutions can be trained further. Its batch norm is folded into them.
Graph thaw(const Model& model, const Conventions& conventions);

}  // namespace oncoscale::nn
