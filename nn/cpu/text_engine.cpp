// A thread takes 16 filters of each width at a time. It projects every distinct token on to just those, which
// fits in its cache, and then runs along the texts.

#include "nn/cpu/text_engine.hpp"

#include <atomic>
#include <bit>

#include "nn/backend.hpp"
#include "nn/cpu/planar/kernels.hpp"
#include "nn/cpu/text_loops.hpp"

namespace oncoscale::nn {

namespace {

using planar::Word;

class CpuTextEngine : public TextEngine {
 public:
  CpuTextEngine(TextShape shape, int threads)
      : shape_(std::move(shape)), threads_(threads), workspaces_(threads) {}

  void forward(const TextBatch& batch, const float* embeddings, const float* filters, float* maxima,
               std::int32_t* winners) override {
    embeddings_ = embeddings;
    filters_ = filters;
    const int64_t rows = std::ssize(batch.rows);
    const int64_t groups = ceil_div(shape_.filters, kFilterGroup);
    const auto team = static_cast<int>(std::min<int64_t>(threads_, groups));
    pack_tokens(rows);
    for (int thread = 0; thread < team; ++thread) workspaces_[thread].reserve(shape_.embedding, pitch_, rows);
    std::atomic<int64_t> next = 0;
#pragma omp parallel for num_threads(team)
    for (int thread = 0; thread < team; ++thread) {
      for (int64_t group = next++; group < groups; group = next++) {
        const int64_t first = group * kFilterGroup;
        project(first, rows, workspaces_[thread]);
        take_maxima(batch, first, workspaces_[thread], maxima, winners);
      }
    }
  }

  void backward(const SparseRows& by_filter, const SparseRows& by_token, float* d_filters,
                float* d_embeddings) override {
    sum_rows(by_filter, embeddings_, d_filters);
    sum_rows(by_token, filters_, d_embeddings);
  }

 private:
  struct Workspace {
    Buffer memory;
    int64_t capacity = 0;
    Word* transposed = nullptr;  // (embedding, tap, filter)
    Word* projected = nullptr;   // (token, tap, filter)
    std::vector<const Word*> dimensions;

    void reserve(int64_t embedding, int64_t pitch, int64_t rows) {
      if (rows <= capacity) return;
      capacity = rows + rows / 4;
      memory = allocate_aligned((embedding + capacity) * pitch * sizeof(Word));
      transposed = reinterpret_cast<Word*>(memory.get());
      projected = transposed + embedding * pitch;
      std::fill(transposed, projected, 0);
      dimensions.clear();
      for (int64_t d = 0; d < embedding; ++d) dimensions.push_back(transposed + d * pitch);
    }
  };

  /// The image kernels do the multiplying, with filters in the place of pixels and tokens in that of outputs.
  void pack_tokens(int64_t rows) {
    const int64_t width = shape_.embedding;
    tokens_.blocks.clear();
    for (int64_t first = 0; first < rows; first += tokens_.blocks.back().outputs)
      tokens_.blocks.push_back(
          {first, std::min<int64_t>(kernels_.block, std::bit_floor<std::uint64_t>(rows - first)), 0, width,
           first * width});
    tokens_.bias.resize(rows);
    tokens_.weights.resize(rows * width);
#pragma omp parallel for num_threads(threads_)
    for (std::size_t b = 0; b < tokens_.blocks.size(); ++b) {  // NOLINT(modernize-loop-convert)
      const planar::PackedConv::Block block = tokens_.blocks[b];
      Word* out = &tokens_.weights[block.first_weight];
      const float* in = embeddings_ + block.first_weight;
      for (int64_t token = 0; token < block.outputs; ++token) {
        for (int64_t d = 0; d < width; ++d)
          out[d * block.outputs + token] = std::bit_cast<Word>(in[token * width + d]);
      }
    }
  }

  void project(int64_t first, int64_t rows, const Workspace& workspace) const {
    const int64_t count = std::min(kFilterGroup, shape_.filters - first);
    const int64_t width = shape_.embedding;
    const int64_t taps = shape_.taps();
    for (int64_t tap = 0; tap < taps; ++tap) {
      const float* in = filters_ + (tap * shape_.filters + first) * width;
      for (int64_t d = 0; d < width; ++d) {
        Word* out = workspace.transposed + d * pitch_ + tap * kFilterGroup;
        for (int64_t filter = 0; filter < count; ++filter)
          out[filter] = std::bit_cast<Word>(in[filter * width + d]);
      }
    }
    kernels_.convolve(tokens_,
                      {workspace.dimensions, workspace.projected, rows, pitch_, taps * kFilterGroup});
  }

  void take_maxima(const TextBatch& batch, int64_t first, const Workspace& workspace, float* maxima,
                   std::int32_t* winners) const {
    const int64_t count = std::min(kFilterGroup, shape_.filters - first);
    for (int64_t text = 0; text < batch.size(); ++text) {
      const auto* projected = reinterpret_cast<const float*>(workspace.projected);
      for (int64_t at = text * shape_.features() + first; const int width : shape_.widths) {
        std::array<float, kFilterGroup> greatest{};
        std::array<std::int32_t, kFilterGroup> places{};
        max_over_time(projected, pitch_, &batch.tokens[batch.starts[text]],
                      batch.starts[text + 1] - batch.starts[text], width, greatest.data(), places.data());
        std::copy_n(greatest.begin(), count, maxima + at);
        std::copy_n(places.begin(), count, winners + at);
        projected += width * kFilterGroup;
        at += shape_.filters;
      }
    }
  }

  void sum_rows(const SparseRows& matrix, const float* in, float* out) const {
    const SumRows kernel{matrix.starts.data(),          matrix.terms.data(), in, out,
                         std::ssize(matrix.starts) - 1, shape_.embedding};
#pragma omp parallel for num_threads(threads_) schedule(dynamic, 32)
    for (int64_t row = 0; row < kernel.rows; ++row) sum_row(kernel, row);
  }

  TextShape shape_;
  int threads_;
  int64_t pitch_ = (shape_.taps() | 1) * kFilterGroup;  // an odd count of cache lines
  const planar::Kernels& kernels_ = planar::chosen_kernels();
  const float *embeddings_ = nullptr, *filters_ = nullptr;
  planar::PackedConv tokens_;
  std::vector<Workspace> workspaces_;  // by thread
};

}  // namespace

std::unique_ptr<TextEngine> make_cpu_text_engine(const TextShape& shape, int threads) {
  return std::make_unique<CpuTextEngine>(shape, threads);
}

}  // namespace oncoscale::nn
