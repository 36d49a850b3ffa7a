#pragma once

// A convolutional network for text: embeddings, filters of several widths, the maximum of each over the text,
// and a dense layer.

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

namespace oncoscale::nn {

using std::int64_t;

/// Its parameters are, in order: the filters (tap, filter, embedding), where the taps of all widths are
/// counted together; the dense layer (class, feature); the features' biases; the classes'; and the table
/// (token, embedding).
struct TextShape {
  static constexpr int64_t kMaxClasses = 1024, kMaxWidth = 16;

  int64_t vocabulary = 0, embedding = 300, filters = 300, classes = 0;
  std::vector<int> widths{3, 4, 5};
  bool normalises = true;  ///< each embedding to length 1

  [[nodiscard]] int64_t taps() const { return std::reduce(widths.begin(), widths.end()); }
  [[nodiscard]] int64_t widest() const { return *std::max_element(widths.begin(), widths.end()); }
  [[nodiscard]] int64_t features() const { return static_cast<int64_t>(widths.size()) * filters; }

  [[nodiscard]] int64_t dense_at() const { return taps() * filters * embedding; }
  [[nodiscard]] int64_t feature_bias_at() const { return dense_at() + classes * features(); }
  [[nodiscard]] int64_t class_bias_at() const { return feature_bias_at() + features(); }
  [[nodiscard]] int64_t table_at() const { return class_bias_at() + classes; }
  [[nodiscard]] int64_t parameters() const { return table_at() + vocabulary * embedding; }
};

/// Texts laid end to end, with no padding. None is shorter than the widest filter.
struct TextBatch {
  std::vector<std::int32_t> rows;    ///< of the table: the distinct tokens, in order
  std::vector<std::int32_t> tokens;  ///< as places in `rows`
  std::vector<std::int32_t> starts;  ///< of each text, and then the end
  std::vector<std::uint64_t> seeds;  ///< of each text's dropout

  TextBatch() = default;
  TextBatch(std::span<const std::vector<std::int32_t>> texts, int64_t vocabulary);

  [[nodiscard]] int64_t size() const { return static_cast<int64_t>(starts.size()) - 1; }
};

}  // namespace oncoscale::nn
