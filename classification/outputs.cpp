#include "classification/outputs.hpp"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <utility>

#include "classification/heat_map.hpp"
#include "io/file.hpp"
#include "io/json.hpp"
#include "io/table.hpp"

namespace oncoscale::classification {

namespace {

constexpr std::size_t kPieceBytes = std::size_t{1} << 20;

io::Json to_feature(const CellGrid& grid, const Region& region, const std::string& name) {
  io::Json rings = io::Json::array();
  int64_t pixels = 0;
  for (const std::vector<Region::Corner>& ring : region.rings) {
    io::Json& points = rings.emplace_back(io::Json::array());
    for (std::size_t i = 0; i <= ring.size(); ++i) {
      const Region::Corner corner = ring[i % ring.size()];
      points.push_back({grid.x(corner.x) - grid.bounds.x, grid.y(corner.y) - grid.bounds.y});
      if (i > 0) pixels += grid.x(corner.x) * (grid.y(corner.y) - grid.y(ring[i - 1].y));
    }
  }
  const auto rounded = [](double value, double scale) { return std::round(value * scale) / scale; };
  const io::Json measurements{
      {"tiles", region.cells},
      {"area_mm2", rounded(static_cast<double>(pixels) * grid.mpp.x * grid.mpp.y / 1e6, 1e6)},
      {"mean_probability", rounded(region.mean_probability, 1e4)},
      {"max_probability", rounded(region.greatest_probability, 1e4)}};
  return {{"type", "Feature"},
          {"geometry", {{"type", "Polygon"}, {"coordinates", rings}}},
          {"properties",
           {{"objectType", "annotation"},
            {"classification", {{"name", name}, {"color", heat_colour(1)}}},
            {"measurements", measurements}}}};
}

}  // namespace

void write_table(const std::filesystem::path& path, const CellGrid& grid, const CellMap& map,
                 const std::vector<std::string>& classes, std::span<const float> probabilities) {
  io::OutputFile file(path);
  std::string text = "x,y,width,height";
  for (const std::string& name : classes) text += "," + io::csv_cell("p_" + name);
  text += '\n';
  for (std::size_t i = 0; i < map.cells().size(); ++i) {
    const Rect rect = grid.rect(map.cells()[i].column, map.cells()[i].row);
    fmt::format_to(std::back_inserter(text), "{},{},{},{},{:.4f}\n", rect.x, rect.y, rect.width, rect.height,
                   fmt::join(probabilities.subspan(i * classes.size(), classes.size()), ","));
    if (text.size() > kPieceBytes) file.write(std::exchange(text, {}));
  }
  file.write(text);
  file.close();
}

void write_regions(const std::filesystem::path& path, const CellGrid& grid,
                   const std::vector<Region>& regions, const std::string& name) {
  io::OutputFile file(path);
  std::string text = R"({"type":"FeatureCollection","features":[)";
  for (const Region& region : regions) {
    text += (&region == regions.data() ? "\n" : ",\n") + io::json_text(to_feature(grid, region, name));
    if (text.size() > kPieceBytes) file.write(std::exchange(text, {}));
  }
  file.write(text + "\n]}\n");
  file.close();
}

}  // namespace oncoscale::classification
