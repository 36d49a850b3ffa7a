// Runs a dense network through oneDNN, down an image in strips of a few rows. Each tensor keeps only the rows
// that its readers still need, so activations stay in cache, no row is computed twice, and memory does not
// grow with the height.

#include "nn/cpu/strip_engine.hpp"

#include <limits>
#include <map>
#include <tuple>

#include "core/error.hpp"
#include "nn/cpu/convert.hpp"
#include "nn/cpu/convolution.hpp"

namespace oncoscale::nn {
namespace {

constexpr int64_t kStripBytes = 192 << 10;  // of the widest tensor; a few must fit in L2 together
constexpr int64_t kMaxStripRows = 32;

/// The rows of a tensor that are in memory.
class Strip {
 public:
  void reset(const Shape& shape, bool narrow) {
    layout_ = {memory_.get(), shape.width, shape.channels, narrow};
    first_ = end_ = 0;
  }

  /// Drops the rows before `from` and makes room up to `to`.
  void advance(int64_t from, int64_t to) {
    const int64_t kept = std::max<int64_t>(0, end_ - from) * layout_.row_bytes();
    const std::byte* source = kept > 0 ? at(from).data : nullptr;
    Buffer outgrown;
    if (const int64_t bytes = bytes_for(from, to); bytes > capacity_) {
      outgrown = std::exchange(memory_, allocate_aligned(bytes + kSlack));
      capacity_ = bytes;
      layout_.data = memory_.get();
    }
    if (kept > 0) std::memmove(layout_.data, source, kept);
    first_ = from;
    end_ = to;
  }

  [[nodiscard]] int64_t bytes_for(int64_t from, int64_t to) const {
    return (to - from) * layout_.row_bytes();
  }
  [[nodiscard]] Rows at(int64_t row) const { return layout_.from_row(row - first_); }
  [[nodiscard]] int64_t end() const { return end_; }

 private:
  static constexpr int64_t kSlack = 256;  // vector loads may run past the last pixel

  Buffer memory_;
  int64_t capacity_ = 0;
  Rows layout_;
  int64_t first_ = 0, end_ = 0;
};

struct Shared {
  DenseNetwork dense;
  std::vector<bool> narrow;
  std::map<std::size_t, ConvWeights> weights;  // by layer
};

class StripEngine : public Engine {
 public:
  explicit StripEngine(Shared& shared)
      : shared_(shared), strips_(shared.narrow.size()), needs_(strips_.size()) {}

  void run(const std::uint8_t* rgb, Size map, float* probabilities) override {
    const std::vector<Shape> shapes = tensor_shapes(shared_.dense.network, shared_.dense.input_size(map));
    int64_t widest = 1;
    for (std::size_t t = 0; t < strips_.size(); ++t) {
      strips_[t].reset(shapes[t], shared_.narrow[t]);
      widest = std::max(widest, strips_[t].bytes_for(0, 1));
    }
    // The first strip takes the odd rows, so each layer needs just two kernels: that one's, and the others'.
    const int64_t step = std::clamp<int64_t>(kStripBytes / widest, 1, kMaxStripRows);
    for (int64_t top = 0, bottom = (map.height - 1) % step + 1; top < map.height;
         top = bottom, bottom += step) {
      plan(top, bottom);
      const Need& input = needs_[0];
      const int64_t row = shapes[0].width * 3;
      convert_bytes(rgb + input.start * row, (input.to - input.start) * row, strips_[0].at(input.start));
      for (std::size_t layer = 0; layer + 1 < strips_.size(); ++layer) compute(layer);
      for (int64_t y = top; y < bottom; ++y)
        copy_out(strips_.back().at(y), map.width, probabilities + y * map.width);
    }
  }

 private:
  /// Rows [from, to) are read in this strip; those from `start` on are new.
  struct Need {
    int64_t from = std::numeric_limits<int64_t>::max(), start = 0, to = 0;
  };

  void plan(int64_t top, int64_t bottom) {
    std::ranges::fill(needs_, Need{});
    needs_.back() = {top, top, bottom};
    int64_t bytes = 0;
    for (std::size_t t = strips_.size(); t-- > 0;) {
      Need& need = needs_[t];
      need.start = std::max(need.from, strips_[t].end());
      bytes += strips_[t].bytes_for(need.from, need.to);
      if (t == 0) break;
      const Layer& layer = shared_.dense.network.layers[t - 1];
      const Taps taps = layer.window().y;
      for (const int input : layer.inputs) {
        needs_[input].from = std::min(needs_[input].from, need.start * taps.stride);
        needs_[input].to = std::max(needs_[input].to, taps.inputs(need.to));
      }
    }
    require_within_limit(bytes);
    for (std::size_t t = 0; t < strips_.size(); ++t) strips_[t].advance(needs_[t].from, needs_[t].to);
  }

  void compute(std::size_t index) {
    const Layer& layer = shared_.dense.network.layers[index];
    const Need& need = needs_[index + 1];
    const int stride = layer.window().y.stride;
    const Strip& a = strips_[layer.inputs.front()];
    const Strip& b = strips_[layer.inputs.back()];
    const Strip& out = strips_[index + 1];
    if (std::holds_alternative<Conv>(layer.op)) {
      const Rows source = a.at(need.start * stride);
      const Rows target = out.at(need.start);
      const int64_t rows = need.to - need.start;
      convolutions_.try_emplace({index, source.width, rows}, shared_.weights.at(index), source, target, rows)
          .first->second.run(source, target);
    } else {
      for (int64_t y = need.start; y < need.to; ++y)
        compute_row(layer, a.at(y * stride), b.at(y * stride), out.at(y), scratch_);
    }
  }

  void copy_out(const Rows& row, int64_t width, float* probabilities) const {
    const float* values = reinterpret_cast<const float*>(row.data) + shared_.dense.output_index;
    for (int64_t x = 0; x < width; ++x) probabilities[x] = values[x * row.channels];
  }

  Shared& shared_;
  std::vector<Strip> strips_;
  std::vector<Need> needs_;
  std::map<std::tuple<std::size_t, int64_t, int64_t>, CpuConvolution>
      convolutions_;  // by layer, width and rows
  std::vector<float> scratch_;
};

class StripBackend : public Backend {
 public:
  StripBackend(DenseNetwork dense, Precision precision) : shared_{std::move(dense)} {
    const Network& network = shared_.dense.network;
    shared_.narrow = narrow_tensors(network, precision, false);
    for (std::size_t i = 0; i < network.layers.size(); ++i) {
      if (const auto* conv = std::get_if<Conv>(&network.layers[i].op)) shared_.weights.try_emplace(i, *conv);
    }
  }

  std::unique_ptr<Engine> make_engine() override { return std::make_unique<StripEngine>(shared_); }

 private:
  Shared shared_;
};

}  // namespace

std::unique_ptr<Backend> make_strip_backend(DenseNetwork dense, Precision precision) {
  return std::make_unique<StripBackend>(std::move(dense), precision);
}

}  // namespace oncoscale::nn
