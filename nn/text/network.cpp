#include "nn/text/network.hpp"

namespace oncoscale::nn {

namespace {

float dot(const float* a, const float* b, int64_t count) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int64_t i = 0; i < count; ++i) sum += a[i] * b[i];
  return sum;
}

void add_scaled(float* to, float factor, const float* from, int64_t count) {
  for (int64_t i = 0; i < count; ++i) to[i] += factor * from[i];
}

/// By a counting sort, so each row's terms are in a fixed order.
void transpose(const SparseRows& matrix, int64_t rows, SparseRows& out) {
  out.starts.assign(rows + 2, 0);
  for (const SumRows::Term& term : matrix.terms) ++out.starts[term.row + 2];
  std::partial_sum(out.starts.begin(), out.starts.end(), out.starts.begin());
  out.terms.resize(matrix.terms.size());
  for (std::int32_t row = 0; row + 1 < std::ssize(matrix.starts); ++row) {
    for (std::int32_t t = matrix.starts[row]; t < matrix.starts[row + 1]; ++t)
      out.terms[out.starts[matrix.terms[t].row + 1]++] = {row, matrix.terms[t].weight};
  }
  out.starts.pop_back();
}

}  // namespace

TextBatch::TextBatch(std::span<const std::vector<std::int32_t>> texts, int64_t vocabulary)
    : starts{0}, seeds(texts.size()) {
  std::vector<std::int32_t> places(vocabulary, -1);
  for (const auto& text : texts) {
    tokens.insert(tokens.end(), text.begin(), text.end());
    starts.push_back(static_cast<std::int32_t>(tokens.size()));
  }
  for (const std::int32_t token : tokens) places[token] = 0;
  for (std::int32_t token = 0; token < vocabulary; ++token) {
    if (places[token] < 0) continue;
    places[token] = static_cast<std::int32_t>(rows.size());
    rows.push_back(token);
  }
  for (std::int32_t& token : tokens) token = places[token];
}

Parameters initial_parameters(const TextShape& shape, Random& random) {
  const auto uniform = [&](int64_t count, double limit) {
    std::vector<float> values(count);
    for (float& value : values) value = static_cast<float>(random.uniform(-limit, limit));
    return values;
  };
  using Segment = Parameters::Segment;
  Parameters parameters;
  for (const int width : shape.widths)
    parameters.append(
        uniform(width * shape.filters * shape.embedding, 1 / std::sqrt(width * shape.embedding)),
        Segment::weights);
  parameters.append(uniform(shape.classes * shape.features(), 1 / std::sqrt(shape.features())),
                    Segment::weights);
  parameters.append(std::vector<float>(shape.features() + shape.classes), Segment::offsets);
  parameters.append(uniform(shape.vocabulary * shape.embedding, 0.05), Segment::table);
  parameters.row_width = shape.embedding;
  return parameters;
}

float normalise_row(std::span<float> row) {
  const float factor = 1 / std::sqrt(dot(row.data(), row.data(), std::ssize(row)) + 1e-12F);
  for (float& value : row) value *= factor;
  return factor;
}

void TextNetwork::look_up(const float* table, const TextBatch& batch) {
  const int64_t width = shape_.embedding;
  embeddings_.resize(batch.rows.size() * width);
  inverse_lengths_.resize(batch.rows.size());
  for (int64_t i = 0; i < std::ssize(batch.rows); ++i) {
    const std::span row(&embeddings_[i * width], width);
    std::copy_n(table + batch.rows[i] * width, width, row.begin());
    if (shape_.normalises) inverse_lengths_[i] = normalise_row(row);
  }
}

std::span<const float> TextNetwork::forward(std::span<const float> parameters, const TextBatch& batch,
                                            float dropout) {
  const int64_t features = shape_.features();
  look_up(&parameters[shape_.table_at()], batch);
  features_.resize(batch.size() * features);
  winners_.resize(features_.size());
  engine_->forward(batch, embeddings_.data(), parameters.data(), features_.data(), winners_.data());

  // The bias and the ReLU commute with the maximum, so they come after it.
  kept_ = 1 - dropout;
  const float* bias = &parameters[shape_.feature_bias_at()];
  const float* dense = &parameters[shape_.dense_at()];
  const float* class_bias = &parameters[shape_.class_bias_at()];
  logits_.clear();
  for (int64_t text = 0; text < batch.size(); ++text) {
    float* row = &features_[text * features];
    Random random(batch.seeds[text]);
    for (int64_t f = 0; f < features; ++f)
      row[f] = random.chance(dropout) ? 0 : std::max(row[f] + bias[f], 0.0F) / kept_;
    for (int64_t c = 0; c < shape_.classes; ++c)
      logits_.push_back(class_bias[c] + dot(row, dense + c * features, features));
  }
  return logits_;
}

/// A feature's gradient goes only to the window that won, and to none if the feature was zero.
void TextNetwork::route(const TextBatch& batch) {
  const int64_t features = shape_.features();
  by_filter_.starts.assign(1, 0);
  by_filter_.terms.clear();
  for (int64_t first = 0; const int width : shape_.widths) {
    for (int64_t column = 0; column < width * shape_.filters; ++column) {
      const int64_t tap = column / shape_.filters;
      for (int64_t text = 0, at = first + column % shape_.filters; text < batch.size();
           ++text, at += features) {
        if (d_features_[at] != 0)
          by_filter_.terms.push_back(
              {batch.tokens[batch.starts[text] + winners_[at] + tap], d_features_[at]});
      }
      by_filter_.starts.push_back(static_cast<std::int32_t>(by_filter_.terms.size()));
    }
    first += shape_.filters;
  }
  transpose(by_filter_, std::ssize(batch.rows), by_token_);
}

void TextNetwork::put_back(const TextBatch& batch, float* d_table) const {
  const int64_t width = shape_.embedding;
  for (int64_t i = 0; i < std::ssize(batch.rows); ++i) {
    const float* unit = &embeddings_[i * width];
    const float* d_unit = &d_embeddings_[i * width];
    float* out = d_table + batch.rows[i] * width;
    const float along = shape_.normalises ? dot(unit, d_unit, width) : 0;
    const float factor = shape_.normalises ? inverse_lengths_[i] : 1;
    for (int64_t d = 0; d < width; ++d) out[d] = factor * (d_unit[d] - along * unit[d]);
  }
}

void TextNetwork::backward(std::span<const float> parameters, const TextBatch& batch,
                           std::span<const float> d_logits, std::span<float> gradient) {
  const int64_t features = shape_.features();
  const int64_t dense_at = shape_.dense_at();
  float* d_bias = &gradient[shape_.feature_bias_at()];
  float* d_class_bias = &gradient[shape_.class_bias_at()];
  std::fill(&gradient[dense_at], &gradient[shape_.table_at()], 0.0F);
  d_features_.assign(features_.size(), 0);
  for (int64_t text = 0; text < batch.size(); ++text) {
    const float* row = &features_[text * features];
    float* d_row = &d_features_[text * features];
    for (int64_t c = 0; c < shape_.classes; ++c) {
      const float d_logit = d_logits[text * shape_.classes + c];
      d_class_bias[c] += d_logit;
      add_scaled(&gradient[dense_at + c * features], d_logit, row, features);
      add_scaled(d_row, d_logit, &parameters[dense_at + c * features], features);
    }
    for (int64_t f = 0; f < features; ++f) {
      d_row[f] = row[f] > 0 ? d_row[f] / kept_ : 0;
      d_bias[f] += d_row[f];
    }
  }
  route(batch);
  d_embeddings_.resize(embeddings_.size());
  engine_->backward(by_filter_, by_token_, gradient.data(), d_embeddings_.data());
  put_back(batch, &gradient[shape_.table_at()]);
}

}  // namespace oncoscale::nn
