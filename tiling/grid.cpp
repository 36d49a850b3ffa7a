#include "tiling/grid.hpp"

#include <cmath>

#include "core/text.hpp"

namespace oncoscale::tiling {

namespace {

/// Of the decoded source tiles that a block of working pixels can touch.
int64_t source_bytes(const io::SlideInfo& info, const io::Scale& scale, Size block) {
  const io::Level& level = info.levels.at(scale.level);
  const int reduction = io::decoder_reduction(info, scale);
  const auto touched = [&](int64_t length, double factor, int64_t source_tile, int64_t source) {
    const auto pixels = static_cast<int64_t>(std::ceil(static_cast<double>(length) * factor));
    return std::min(ceil_div(pixels, source_tile) + 1, ceil_div(source, source_tile));
  };
  return 3 * (level.tile.area() / reduction / reduction) *
         touched(block.width, scale.factor_x, level.tile.width, level.size.width) *
         touched(block.height, scale.factor_y, level.tile.height, level.size.height);
}

}  // namespace

int64_t fit_side(const io::SlideInfo& info, const io::Scale& scale, int64_t side, int64_t least,
                 int64_t halo) {
  const auto bytes = [&](int64_t tile) { return source_bytes(info, scale, {tile + halo, tile + halo}); };
  const bool wide = static_cast<double>(info.levels.at(scale.level).tile.width) >
                    static_cast<double>(side) * scale.factor_x;
  while (wide && side / 2 >= least && bytes(side) > kCacheBytes && bytes(least) < bytes(side)) side /= 2;
  return side;
}

Walk plan_walk(const io::SlideInfo& info, const io::Scale& scale, int64_t tile, int64_t halo,
               int64_t cache_bytes) {
  const io::Level& level = info.levels.at(scale.level);
  const auto bytes = [&](int64_t columns, int64_t rows) {
    return source_bytes(info, scale, {columns * tile + halo, rows * tile + halo});
  };

  Walk walk{.cache_bytes = cache_bytes};
  while (walk.band * tile < scale.size.height && bytes(2, walk.band + 1) <= cache_bytes) ++walk.band;
  // A piece wider than a tile, such as a strip, would otherwise be decoded again for every tile along it.
  if (static_cast<double>(level.tile.width) > static_cast<double>(tile) * scale.factor_x) {
    walk.cache_bytes = std::max(cache_bytes, bytes(1, 1) + (4 << 20));
  }
  if (walk.cache_bytes > kMaxCacheBytes) {
    fail(
        "it is stored in pieces of {} x {} pixels, of which one tile needs {} MiB, over the limit of {}; "
        "{}convert it to a tiled TIFF, such as with vips tiffsave --tile --pyramid",
        level.tile.width, level.tile.height, walk.cache_bytes >> 20, kMaxCacheBytes >> 20,
        bytes(0, 0) < kMaxCacheBytes / 2 ? "use a smaller --tile, or " : "");
  }
  return walk;
}

std::vector<std::int32_t> walk_tiles(const TileGrid& grid, int64_t band,
                                     const std::function<bool(const Rect&)>& keep) {
  const int64_t columns = grid.columns();
  if (columns * grid.rows() > kMaxGridTiles)
    fail("it has over {} tiles; use a larger --tile", with_commas(kMaxGridTiles));
  std::vector<std::int32_t> tiles;
  for (int64_t top = 0; top < grid.rows(); top += band) {
    const int64_t height = std::min(band, grid.rows() - top);
    const auto visit = [&](int64_t step, int64_t row) {
      const int64_t tile = (top + row) * columns + (top / band % 2 == 0 ? step : columns - 1 - step);
      if (keep(grid.rect(tile))) tiles.push_back(static_cast<std::int32_t>(tile));
    };
    // The band must end at its foot to meet the next. Of an even number of columns the last would end at the
    // top, so the last two are walked as one, down their diagonals.
    const int64_t single = columns % 2 == 0 ? columns - 2 : columns;
    for (int64_t step = 0; step < single; ++step) {
      for (int64_t i = 0; i < height; ++i) visit(step, step % 2 == 0 ? i : height - 1 - i);
    }
    for (int64_t i = 0; single < columns && i < 2 * height; ++i) visit(single + i % 2, i / 2);
  }
  return tiles;
}

}  // namespace oncoscale::tiling
