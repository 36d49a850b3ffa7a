#include "classification/regions.hpp"

#include <array>
#include <set>
#include <tuple>
#include <utility>

namespace oncoscale::classification {

namespace {

/// East, south, west and north: each is a right turn from the last.
constexpr std::array<Region::Corner, 4> kSteps{{{1, 0}, {0, 1}, {-1, 0}, {0, -1}}};
/// Where the side of a cell that runs in each direction begins, when the cell is on its right.
constexpr std::array<Region::Corner, 4> kStarts{{{0, 0}, {1, 0}, {1, 1}, {0, 1}}};

/// A side between a region and the rest: the y and x where it begins, and its direction.
using Edge = std::tuple<int64_t, int64_t, std::size_t>;

/// Takes the ring of the first edge out of `edges`. Where a region meets itself at a corner the ring turns
/// left, and so keeps to one patch of what is outside.
std::vector<Region::Corner> take_ring(std::set<Edge>& edges) {
  std::vector<Region::Corner> ring;
  const Edge first = *edges.begin();
  Edge edge = first;
  do {
    const std::size_t direction = std::get<2>(edge);
    const Region::Corner end{std::get<1>(edge) + kSteps.at(direction).x,
                             std::get<0>(edge) + kSteps.at(direction).y};
    for (const std::size_t turn : {3, 0, 1}) {
      edge = {end.y, end.x, (direction + turn) % 4};
      if (edges.erase(edge) > 0) break;
    }
    if (std::get<2>(edge) != direction) ring.push_back(end);
  } while (edge != first);
  return ring;
}

}  // namespace

std::vector<Region> find_regions(const CellMap& map, float threshold) {
  std::vector<Region> regions;
  std::vector<std::uint8_t> reached(map.cells().size());
  const auto is_new = [&](const Cell& cell) {
    return std::exchange(reached[&cell - map.cells().data()], 1) == 0;
  };
  for (const Cell& seed : map.cells()) {
    if (!(seed.probability >= threshold) || !is_new(seed)) continue;
    Region& region = regions.emplace_back();
    std::set<Edge> edges;
    for (std::vector<Cell> waiting{seed}; !waiting.empty();) {
      const Cell cell = waiting.back();
      waiting.pop_back();
      ++region.cells;
      region.mean_probability += cell.probability;
      region.greatest_probability = std::max<double>(region.greatest_probability, cell.probability);
      for (std::size_t side = 0; side < 4; ++side) {
        const Region::Corner outwards = kSteps.at((side + 3) % 4);
        const std::span<const Cell> next =
            map.run(cell.row + outwards.y, cell.column + outwards.x, cell.column + outwards.x + 1);
        if (next.empty() || !(next[0].probability >= threshold)) {
          edges.emplace(cell.row + kStarts.at(side).y, cell.column + kStarts.at(side).x, side);
        } else if (is_new(next[0])) {
          waiting.push_back(next[0]);
        }
      }
    }
    region.mean_probability /= static_cast<double>(region.cells);
    while (!edges.empty()) region.rings.push_back(take_ring(edges));
  }
  return regions;
}

}  // namespace oncoscale::classification
