#include "edge/tracing.hpp"

#include <array>

namespace oncoscale::edge {

namespace {

// A direction is a place in a neighbourhood: 0 is up and to the left, 4 the centre, and 8 - d the opposite of
// d.
constexpr std::array<std::int32_t, 9> kDx{-1, 0, 1, -1, 0, 1, -1, 0, 1};
constexpr std::array<std::int32_t, 9> kDy{-1, -1, -1, 0, 0, 0, 1, 1, 1};
constexpr unsigned kEarlier = 0b1111;

/// By neighbourhood: the directions in which its centre is linked.
constexpr auto kLinks = [] {
  std::array<std::uint16_t, 512> table{};
  for (unsigned around = 0; around < table.size(); ++around) {
    for (int d = 0; d < 9; ++d) {
      const unsigned beside = 1U << (4 + kDx[d]) | 1U << (4 + 3 * kDy[d]);
      const bool cuts_corner = kDx[d] != 0 && kDy[d] != 0 && (around & beside) != 0;
      if (d != 4 && !cuts_corner) table[around] |= static_cast<std::uint16_t>(around & 1U << d);
    }
  }
  return table;
}();

bool is_one(unsigned links) {
  return links != 0 && (links & (links - 1)) == 0;
}

class Tracer {
 public:
  Tracer(EdgeMap& map, const Rect& block, const std::function<void(Trace)>& take)
      : map_(map), block_(block), take_(take), near_(map.read(block.grown(1))), passed_(block.size()) {}

  void run() {
    for (int64_t y = 0; y < block_.height; ++y) {
      for (int64_t x = 0; x < block_.width; x += Bits::kMost) {
        const int64_t count = std::min(Bits::kMost, block_.width - x);
        for (std::uint64_t bits = near_.get(x + 1, y + 1, count); (bits &= ~passed_.get(x, y, count)) != 0;
             bits &= bits - 1) {
          start_at({static_cast<std::int32_t>(block_.x + x + std::countr_zero(bits)),
                    static_cast<std::int32_t>(block_.y + y)});
        }
      }
    }
  }

 private:
  struct Walker {
    Pixel at;
    int direction = 0;
    bool ended = false;
    std::vector<Pixel> turns;

    void begin(Pixel from, int first) {
      at = from;
      direction = first;
      ended = false;
      turns.clear();
    }
  };

  [[nodiscard]] bool inside(Pixel pixel) const { return block_.contains(pixel.x, pixel.y); }

  unsigned links(Pixel pixel) {
    return kLinks[inside(pixel) ? neighbourhood(near_, pixel.x - block_.x + 1, pixel.y - block_.y + 1)
                                : map_.neighbourhood(pixel.x, pixel.y)];
  }

  /// False if it meets a pixel before `start`, which makes the trace someone else's.
  bool step(Walker& walker, Pixel start) {
    Pixel& at = walker.at;
    at = {at.x + kDx[walker.direction], at.y + kDy[walker.direction]};
    if (at.y < start.y || (at.y == start.y && at.x < start.x)) return false;
    const unsigned onward = links(at) & ~(1U << (8 - walker.direction));
    walker.ended = !is_one(onward);
    if (walker.ended) return true;
    if (inside(at)) passed_.set(at.x - block_.x, at.y - block_.y);
    const int direction = std::countr_zero(onward);
    if (direction != walker.direction) walker.turns.push_back(at);
    walker.direction = direction;
    return true;
  }

  void start_at(Pixel start) {
    const unsigned ways = links(start);
    if (ways == 0) return take_(std::array{start, start});
    if (!is_one(ways & (ways - 1))) return leave_node(start, ways & ~kEarlier);
    if ((ways & kEarlier) == 0) spread(start, ways);
  }

  void leave_node(Pixel start, unsigned ways) {
    for (; ways != 0; ways &= ways - 1) {
      Walker& walker = walkers_[0];
      walker.begin(start, std::countr_zero(ways));
      walker.turns.push_back(start);
      while (!walker.ended && step(walker, start)) {
      }
      if (!walker.ended) continue;
      walker.turns.push_back(walker.at);
      take_(walker.turns);
      if (walker.at == start) ways &= ~(1U << (8 - walker.direction));  // a loop, not to be walked back
    }
  }

  /// Both ways in turn, as in a ring election. Many blocks may start on one long trace, and all but one give
  /// up at the nearest earlier pixel, so that the trace costs at most its length times that length's
  /// logarithm.
  void spread(Pixel start, unsigned ways) {
    auto& [ahead, behind] = walkers_;
    ahead.begin(start, std::countr_zero(ways));
    behind.begin(start, std::countr_zero(ways & (ways - 1)));
    bool ring = false;
    for (int turn = 0; !ring && !(ahead.ended && behind.ended); turn ^= 1) {
      Walker& walker = walkers_[turn];
      if (walker.ended) continue;
      if (!step(walker, start)) return;
      ring = !walker.ended && ahead.at == behind.at;
    }
    if (ring) {
      // Both have passed the pixel where they met, and have noted it if it is a turn.
      if (!behind.turns.empty() && behind.turns.back() == behind.at) behind.turns.pop_back();
      line_.assign(1, start);
      line_.insert(line_.end(), ahead.turns.begin(), ahead.turns.end());
      line_.insert(line_.end(), behind.turns.rbegin(), behind.turns.rend());
      line_.push_back(start);
    } else {
      line_.assign(1, behind.at);
      line_.insert(line_.end(), behind.turns.rbegin(), behind.turns.rend());
      line_.push_back(start);
      line_.insert(line_.end(), ahead.turns.begin(), ahead.turns.end());
      line_.push_back(ahead.at);
    }
    take_(line_);
  }

  EdgeMap& map_;
  Rect block_;
  const std::function<void(Trace)>& take_;
  Bits near_;    // the block and a pixel round it
  Bits passed_;  // pixels of two links that a walker has been through
  std::array<Walker, 2> walkers_;
  std::vector<Pixel> line_;
};

}  // namespace

void trace_block(EdgeMap& map, const Rect& block, const std::function<void(Trace)>& take) {
  Tracer(map, block, take).run();
}

}  // namespace oncoscale::edge
