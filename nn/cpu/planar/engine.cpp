// Runs all of a network's layers down an image together, a row at a time. Each keeps a ring of just the rows
// that are still to be read, so activations never leave the core's own caches and no row is computed twice.

#include "nn/cpu/planar/engine.hpp"

#include <cstring>
#include <map>
#include <utility>

namespace oncoscale::nn::planar {

namespace {

struct Ring {
  int64_t tensor_width = 0, width = 0;
  int64_t pitch = 0, row_words = 0;
  int64_t rows = 1;
  int64_t start = 0;  ///< in the engine's memory
};

/// The stages that one reads, each with the last row that it reads for its row 0.
std::map<int, int64_t> reaches_of(const Stage& stage) {
  std::map<int, int64_t> reaches;
  for (const Stage::Tap& tap : stage.taps) reaches[tap.stage] = std::max(reaches[tap.stage], tap.row);
  return reaches;
}

/// The order of the work for one size of map: each row is made as late as it can be.
class Plan {
 public:
  Plan(const DenseNetwork& dense, const Program& program, Size size)
      : map(size), stages_(program.stages), made_(stages_.size()) {
    const std::vector<Shape> shapes = tensor_shapes(dense.network, dense.input_size(map));
    for (const Stage& stage : stages_) {
      const int64_t width = ceil_div(shapes[stage.tensor].width, stage.every);
      // A vector may be read past the last pixel. An odd count of cache lines spreads the planes over the
      // cache.
      const int64_t pitch = ((ceil_div(width, kMaxLanes) + 1) | 1) * kMaxLanes;
      rings.push_back({shapes[stage.tensor].width, width, pitch, pitch * stage.planes});
      reaches_.push_back(reaches_of(stage));
    }
    make(program.stage_of.back(), map.height - 1);
    for (Ring& ring : std::span(rings).subspan(1))
      ring.start = std::exchange(words, words + ring.rows * ring.row_words);
    require_within_limit(words * int64_t{sizeof(Word)});
  }

  Size map;
  std::vector<Ring> rings;  // by stage
  std::vector<int> order;   ///< of stages, each of which makes its next row
  int64_t words = 0;

 private:
  void make(int stage, int64_t last) {
    for (; stage > 0 && made_[stage] <= last; ++made_[stage]) {
      const int64_t top = made_[stage] * stages_[stage].row_stride;
      for (const auto& [input, reach] : reaches_[stage]) make(input, top + reach);
      for (const auto& [input, reach] : reaches_[stage])
        rings[input].rows = std::max(rings[input].rows, made_[input] - top);
      order.push_back(stage);
    }
  }

  const std::vector<Stage>& stages_;
  std::vector<std::map<int, int64_t>> reaches_;
  std::vector<int64_t> made_;
};

class PlanarEngine : public Engine {
 public:
  PlanarEngine(const DenseNetwork& dense, const Program& program, Watcher watcher = {})
      : dense_(dense), program_(program), watcher_(std::move(watcher)) {}

  void run(const std::uint8_t* rgb, Size map, float* probabilities) override {
    prepare(map);
    image_ = rgb;
    fetched_ = 3 * (dense_.patch.height + 2 * dense_.stride) * plan_->rings[0].width;
    made_.assign(program_.stages.size(), 0);
    for (const int index : plan_->order) {
      const Stage& stage = program_.stages[index];
      const Ring& ring = plan_->rings[index];
      const int64_t y = made_[index]++;
      find_taps(stage, y);
      const Row row{taps_, slot_of(ring, y % ring.rows), stage.planes, ring.pitch, ring.width};
      fetch_some_image();
      stage.run(row, ring.tensor_width);

      const auto channel = [&](int64_t plane) {
        return reinterpret_cast<const float*>(row.out + plane * row.pitch);
      };
      if (index == program_.stage_of.back())
        std::memcpy(probabilities + y * map.width, channel(dense_.output_index), map.width * sizeof(float));
      if (!watcher_ || index != program_.stage_of[stage.tensor]) continue;
      for (int64_t c = 0; c < stage.planes; ++c) watcher_(stage.tensor, c, std::span(channel(c), ring.width));
    }
  }

 private:
  void prepare(Size map) {
    if (plan_ && plan_->map == map) return;
    plan_.reset();
    Plan plan(dense_, program_, map);
    if (plan.words > words_) {
      memory_.reset();
      words_ = 0;
      memory_ = allocate_aligned(plan.words * sizeof(Word));
      words_ = plan.words;
    }
    plan_.emplace(std::move(plan));
    // What lies past a row's end is computed with, so it should be ordinary numbers.
    std::memset(memory_.get(), 0, plan_->words * sizeof(Word));
  }

  [[nodiscard]] Word* slot_of(const Ring& ring, int64_t slot) const {
    return reinterpret_cast<Word*>(memory_.get()) + ring.start + slot * ring.row_words;
  }

  [[nodiscard]] const std::uint8_t* image_row(int64_t y) const {
    return image_ + 3 * y * plan_->rings[0].width;
  }

  /// The image is seldom in the cache. Asking for a little before each stage hides the misses without a
  /// queue.
  void fetch_some_image() {
    const int64_t bytes = 3 * dense_.input_size(plan_->map).area();
    const int64_t end = std::min(bytes, fetched_ + bytes / std::ssize(plan_->order));
    for (; fetched_ < end; fetched_ += 64) __builtin_prefetch(image_ + fetched_, 0, 2);
  }

  void find_taps(const Stage& stage, int64_t y) {
    taps_.resize(stage.taps.size());
    if (stage.taps[0].stage == 0) {
      taps_[0] = reinterpret_cast<const Word*>(image_row(y));
      return;
    }
    int input = 0;
    int64_t top = 0;  // found once for each ring, because dividing is slow
    for (std::size_t i = 0; i < taps_.size(); ++i) {
      const Stage::Tap& tap = stage.taps[i];
      const Ring& ring = plan_->rings[tap.stage];
      if (std::exchange(input, tap.stage) != tap.stage) top = y * stage.row_stride % ring.rows;
      const int64_t slot = top + tap.row < ring.rows ? top + tap.row : top + tap.row - ring.rows;
      taps_[i] = slot_of(ring, slot) + tap.plane * ring.pitch + tap.x;
    }
  }

  const DenseNetwork& dense_;
  const Program& program_;
  Watcher watcher_;
  std::optional<Plan> plan_;
  Buffer memory_;
  int64_t words_ = 0;
  const std::uint8_t* image_ = nullptr;
  int64_t fetched_ = 0;        // bytes of it
  std::vector<int64_t> made_;  // rows, by stage
  std::vector<const Word*> taps_;
};

class PlanarBackend : public Backend {
 public:
  PlanarBackend(DenseNetwork dense, Precision precision, const Kernels& kernels) : dense_(std::move(dense)) {
    std::optional<Int8Network> int8;
    if (precision == Precision::int8) int8 = quantise(dense_);
    program_ = compile(dense_.network, int8 ? &*int8 : nullptr, kernels);
  }

  std::unique_ptr<Engine> make_engine() override { return std::make_unique<PlanarEngine>(dense_, program_); }

 private:
  DenseNetwork dense_;
  Program program_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(DenseNetwork dense, Precision precision, const Kernels& kernels) {
  return std::make_unique<PlanarBackend>(std::move(dense), precision, kernels);
}

std::unique_ptr<Engine> make_watched_engine(const DenseNetwork& dense, const Program& program,
                                            Watcher watcher) {
  return std::make_unique<PlanarEngine>(dense, program, std::move(watcher));
}

}  // namespace oncoscale::nn::planar
