#include "tests/support/stores.hpp"

#include "core/hash.hpp"
#include "io/store/part.hpp"

namespace oncoscale::test {

std::vector<std::string> tiles_of(const fs::path& store) {
  const io::TileStore reader(store);
  std::vector<std::string> tiles;
  for (const io::TileEntry& tile : reader.index().entries(0, reader.size())) {
    tiles.push_back(fmt::format("{} {},{} {} {}", reader.index().slides()[tile.slide].name, tile.x, tile.y,
                                io::label_name(tile.label), to_hex(hash_bytes(reader.read(tile.blob())))));
  }
  return tiles;
}

int64_t rows_in_parts(const fs::path& store) {
  int64_t rows = 0;
  for (const auto& entry : fs::directory_iterator(store)) {
    if (io::part_number(entry.path().filename().string())) rows += io::PartTables(entry.path(), 0).rows();
  }
  return rows;
}

fs::path Tiling::make_slide(const std::string& name, Size size) {
  return save_tiled(at("in") / name, tissue_image(size, ++seed_),
                    {.mpp = 0.5, .tile = 64, .downsamples = {1, 4}});
}

Words Tiling::tile(const std::string& output, const Words& options, const std::string& input) {
  return Words{"tile", input, "-o", output, "--size", "64"} + options;
}

std::vector<std::string> Tiling::clean(const Words& options) {
  fs::remove_all(at("clean"));
  EXPECT_THAT(run(tile("clean", options)), Ends(0, ""));
  return tiles_of(at("clean"));
}

}  // namespace oncoscale::test
