// The sides of all rings of all windows cut the image into columns of cells. Going down, each pixel is
// counted once, into its column's histogram. At a row where a rectangle starts or ends, sums along the row
// give the integral histogram, of which four corners make the rectangle; a ring is one rectangle less the
// next.
#include "cbir/scan.hpp"

#include <memory>

// Highway compiles this file once for each instruction set, and picks one at run time.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cbir/scan.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace oncoscale::cbir::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<std::int32_t, RingHistograms::kSlotMultiple> kInts;
constexpr hn::Rebind<float, decltype(kInts)> kFloats;

class Sweep {
 public:
  Sweep(const RingHistograms& query, const WindowGrid& grid, std::vector<std::int32_t>& memory)
      : query_(query),
        grid_(grid),
        slots_(query.slots),
        open_rows_(std::min(grid.count.height, query.size.height / grid.step.height + 1)),
        offsets_((grid.count.width - 1) * grid.step.width + query.size.width + 1) {
    for (int64_t ring = 0; ring < query.rings; ++ring)
      insides_.push_back(inside_ring(query.size, ring, query.rings));
    for (int64_t column = 0; column < grid.count.width; ++column) {
      for (const Rect& inside : insides_)
        offsets_[column * grid.step.width + inside.x] = offsets_[column * grid.step.width + inside.right()] =
            1;
    }
    std::int32_t offset = 0;
    for (std::int32_t& each : offsets_)
      each = (offset += each * static_cast<std::int32_t>(slots_)) - static_cast<std::int32_t>(slots_);

    const int64_t line = offset;
    memory.resize(std::max<std::size_t>(
        memory.size(), 2 * line + open_rows_ * grid.count.width * query.rings * slots_ + 16));
    void* start = memory.data();
    std::size_t room = 128;
    columns_ = static_cast<std::int32_t*>(std::align(64, 1, start, room));
    integral_ = columns_ + line;
    rectangles_ = integral_ + line;
    std::fill_n(columns_, line, 0);
  }

  /// `distances` has `pitch` to a row of windows.
  void run(const Colours& image, float* distances, int64_t pitch) {
    const int64_t height = (grid_.count.height - 1) * grid_.step.height + query_.size.height;
    // By ring: the next row of windows whose rectangle starts, and the next whose rectangle ends.
    std::vector<int64_t> starting(query_.rings);
    std::vector<int64_t> ending(query_.rings);
    for (int64_t y = 0;; ++y) {
      bool summed = false;
      const auto reaches = [&](int64_t row, int64_t side) HWY_ATTR {
        if (row == grid_.count.height || row * grid_.step.height + side != y) return false;
        if (!std::exchange(summed, true)) sum_along_row();
        return true;
      };
      for (int64_t ring = query_.rings - 1; ring >= 0; --ring) {
        if (reaches(starting[ring], insides_[ring].y)) take_side<false>(starting[ring]++, ring);
        if (!reaches(ending[ring], insides_[ring].bottom())) continue;
        take_side<true>(ending[ring], ring);
        if (ring == 0) compare(ending[0], distances + ending[0] * pitch);
        ++ending[ring];
      }
      if (y == height) return;
      count(image.at(grid_.x, grid_.y + y));
    }
  }

 private:
  void count(const std::uint16_t* __restrict bins) {
    const std::int32_t* __restrict offsets = offsets_.data();
    const std::uint16_t* __restrict slot_of = query_.slot_of.data();
    std::int32_t* __restrict columns = columns_;
    // Neighbours often share a counter, and would wait for each other; four far apart do not.
    const int64_t width = std::ssize(offsets_) - 1;
    const int64_t quarter = width / 4;
    for (int64_t x = 0; x < quarter; ++x) {
      for (const int64_t at : {x, x + quarter, x + 2 * quarter, x + 3 * quarter})
        ++columns[offsets[at] + slot_of[bins[at]]];
    }
    for (int64_t x = 4 * quarter; x < width; ++x) ++columns[offsets[x] + slot_of[bins[x]]];
  }

  void sum_along_row() {
    const int64_t slots = slots_;
    const std::int32_t* const columns = columns_;
    std::int32_t* const integral = integral_;
    std::fill_n(integral, slots, 0);
    for (int64_t i = 0, end = offsets_.back(); i < end; i += lanes())
      hn::Store(hn::Load(kInts, integral + i) + hn::Load(kInts, columns + i), kInts, integral + slots + i);
  }

  template <bool kBottom>
  void take_side(int64_t row, int64_t ring) {
    const int64_t slots = slots_;
    const Rect inside = insides_[ring];
    std::int32_t* out = rectangle(row, ring);
    for (int64_t column = 0; column < grid_.count.width; ++column, out += slots) {
      const std::int32_t* left = integral_ + offsets_[column * grid_.step.width + inside.x];
      const std::int32_t* right = integral_ + offsets_[column * grid_.step.width + inside.right()];
      for (int64_t i = 0; i < slots; i += lanes()) {
        const auto above = hn::Load(kInts, right + i) - hn::Load(kInts, left + i);
        hn::Store(kBottom ? above - hn::Load(kInts, out + i) : above, kInts, out + i);
      }
    }
  }

  void compare(int64_t row, float* distances) {
    const int64_t slots = slots_;
    const int64_t next_ring = grid_.count.width * slots;
    const std::int32_t* const first = rectangle(row, 0);
    for (int64_t column = 0; column < grid_.count.width; ++column) {
      auto total = hn::Zero(kFloats);
      for (int64_t i = 0; i < slots; i += lanes()) {
        auto inner = hn::Zero(kInts);
        for (int64_t ring = query_.rings - 1; ring >= 0; --ring) {
          const auto outer = hn::Load(kInts, first + ring * next_ring + column * slots + i);
          const auto a = hn::ConvertTo(kFloats, outer - inner);
          const auto b = hn::LoadU(kFloats, &query_.counts[ring * slots + i]);
          total = hn::MulAdd((a - b) * (a - b) / hn::Max(a + b, hn::Set(kFloats, 1)),
                             hn::Set(kFloats, query_.weights[ring]), total);
          inner = outer;
        }
      }
      distances[column] = hn::GetLane(hn::SumOfLanes(kFloats, total));
    }
  }

  static int64_t lanes() { return static_cast<int64_t>(hn::Lanes(kInts)); }
  std::int32_t* rectangle(int64_t row, int64_t ring) {
    return rectangles_ + (row % open_rows_ * query_.rings + ring) * grid_.count.width * slots_;
  }

  const RingHistograms& query_;
  WindowGrid grid_;
  int64_t slots_, open_rows_;
  std::vector<Rect> insides_;
  std::vector<std::int32_t> offsets_;  // by x: where its cell's histogram starts, in the next two
  std::int32_t* columns_;              // (cells, slots): all that lies above, in that cell's column
  std::int32_t* integral_;             // (cells, slots): all that lies above and to the left
  std::int32_t* rectangles_;           // (open_rows_, rings, windows, slots)
};

void sweep(const RingHistograms& query, const Colours& image, const WindowGrid& grid,
           std::vector<std::int32_t>& memory, float* distances, int64_t pitch) {
  Sweep(query, grid, memory).run(image, distances, pitch);
}

}  // namespace oncoscale::cbir::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oncoscale::cbir {

HWY_EXPORT(sweep);

RingHistograms::RingHistograms(const Colours& query, int64_t count) : size(query.size), rings(count) {
  for (int64_t i = 0; i < size.area(); ++i) slot_of[query.bins[i]] = 1;
  std::uint16_t used = 0;
  for (std::uint16_t& slot : slot_of) slot = slot == 0 ? 0 : ++used;
  slots = round_up(used + 1, kSlotMultiple);
  counts.resize(rings * slots);
  for (int64_t ring = 0; ring < rings; ++ring) {
    const Rect outer = inside_ring(size, ring, rings);
    const Rect inner = inside_ring(size, ring + 1, rings);
    for (int64_t y = outer.y; y < outer.bottom(); ++y) {
      for (int64_t x = outer.x; x < outer.right(); ++x) {
        if (!inner.contains(x, y)) ++counts[ring * slots + slot_of[*query.at(x, y)]];
      }
    }
    weights.push_back(2 / static_cast<float>(rings * (outer.size().area() - inner.size().area())));
  }
}

const std::vector<float>& Scanner::scan(const RingHistograms& query, const Colours& image,
                                        const WindowGrid& grid) {
  // A fine grid has so many rectangles open at once that it is taken in upright strips.
  constexpr int64_t kMostCounts = 2 << 20;
  const int64_t each =
      std::min(grid.count.height, query.size.height / grid.step.height + 1) * query.rings * query.slots;
  distances_.resize(grid.count.area());
  for (int64_t first = 0; first < grid.count.width && grid.count.height > 0;) {
    const int64_t width = std::clamp<int64_t>(kMostCounts / each, 1, grid.count.width - first);
    const WindowGrid strip{grid.x + first * grid.step.width, grid.y, grid.step, {width, grid.count.height}};
    HWY_DYNAMIC_DISPATCH(sweep)(query, image, strip, counts_, &distances_[first], grid.count.width);
    first += width;
  }
  return distances_;
}

}  // namespace oncoscale::cbir
#endif
