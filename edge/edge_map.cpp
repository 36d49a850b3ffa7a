#include "edge/edge_map.hpp"

namespace oncoscale::edge {

const Bits& EdgeMap::tile(int64_t column, int64_t row) {
  const int64_t number = row * grid_.columns() + column;
  if (const auto found = recent_.find(number); found != recent_.end()) return found->second;
  auto kept = older_.extract(number);
  Bits bits = kept.empty() ? load_(number) : std::move(kept.mapped());
  const std::size_t bytes = bits.words().size_bytes();
  if (recent_bytes_ > std::max<std::size_t>(2 << 20, 9 * bytes)) {
    older_ = std::exchange(recent_, {});
    recent_bytes_ = 0;
  }
  recent_bytes_ += bytes;
  return recent_[number] = std::move(bits);
}

Bits EdgeMap::read(const Rect& rect) {
  Bits bits(rect.size());
  const Rect inside = intersect(rect, whole(grid_.image));
  const int64_t side = grid_.side;
  for (int64_t row = inside.y / side; row * side < inside.bottom(); ++row) {
    for (int64_t column = inside.x / side; column * side < inside.right(); ++column) {
      const Rect both = intersect(inside, {column * side, row * side, side, side});
      bits.paste(tile(column, row), {both.x - column * side, both.y - row * side, both.width, both.height},
                 both.x - rect.x, both.y - rect.y);
    }
  }
  return bits;
}

unsigned EdgeMap::neighbourhood(int64_t x, int64_t y) {
  const Bits& bits = tile(x / grid_.side, y / grid_.side);
  const int64_t i = x % grid_.side;
  const int64_t j = y % grid_.side;
  if (i > 0 && j > 0 && i + 1 < bits.size().width && j + 1 < bits.size().height)
    return edge::neighbourhood(bits, i, j);
  return edge::neighbourhood(read({x - 1, y - 1, 3, 3}), 1, 1);
}

}  // namespace oncoscale::edge
