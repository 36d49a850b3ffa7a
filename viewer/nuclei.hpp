#pragma once

#include <mutex>

#include "detection/cells/table_file.hpp"
#include "io/json.hpp"
#include "measurement/tissue.hpp"
#include "tiling/tissue_mask.hpp"
#include "viewer/square.hpp"

namespace oncoscale::viewer {

using Rings = std::vector<std::vector<Level0Point>>;

/// Which nuclei a page shows, and how it colours them.
struct Style {
  float threshold = 0;       ///< the least score
  std::uint32_t hidden = 0;  ///< a bit for each type
  std::string measure;       ///< empty for colours by type
  friend bool operator==(const Style&, const Style&) = default;

  [[nodiscard]] bool shows(float score, std::uint8_t type) const {
    return score >= threshold && (hidden >> type & 1U) == 0;
  }
};

/// A slide's NAME.cells.h5. Nuclei stay on disk, and each answer reads only the rows and columns that it
/// needs. It calls HDF5 while it is made; after that it is thread-safe.
class Nuclei {
 public:
  explicit Nuclei(const io::fs::path& path);

  [[nodiscard]] const detection::CellTable& table() const { return table_; }
  /// Its types, its measures with their ranges, and its damage.
  [[nodiscard]] io::Json describe() const;

  /// Those that reach into the square. Each has float32 x and y from the square's corner in level 0, a byte
  /// for its colour, and with `outlines` its 32 rays. The colour is its type, or its place in the measure's
  /// range.
  [[nodiscard]] Bytes marks(const Square& square, const Style& style, bool outlines) const;
  /// The colour is the commonest type or the mean of the measure. Opacity is the root of density.
  [[nodiscard]] Bytes density(const Square& square, const Style& style) const;
  /// The colour is a TissueMask::Cell.
  [[nodiscard]] Bytes tissue(const Square& square) const;

  /// All that is known of the nucleus whose outline holds the point, or else of the nearest. Null if none is
  /// near.
  [[nodiscard]] io::Json at(Level0Point point, const Style& style) const;
  /// The area of tissue and the nuclei of each type, as `measure` would give them.
  [[nodiscard]] io::Json count(const Rings& rings, float threshold) const;

 private:
  struct Range {
    float least = 0, greatest = 1;
  };
  struct DensityMap {
    Style style;
    std::vector<Shade> cells;
  };

  [[nodiscard]] Range range_of(const std::string& measure) const;
  /// Calls visit(x, y, colour, rays or null) for each that is shown and whose centre is in the rectangle.
  void each_shown(const Rect& rect, const Style& style, bool outlines, const auto& visit) const;
  [[nodiscard]] std::shared_ptr<const DensityMap> density_map(const Style& style) const;
  [[nodiscard]] std::size_t types() const { return std::max<std::size_t>(1, table_.frame().types.size()); }

  detection::CellTable table_;
  measurement::Plane plane_;
  std::optional<Bytes> packed_mask_;
  tiling::TissueMask mask_;
  std::vector<Rect> damaged_;
  std::vector<std::pair<std::string, Range>> measures_;

  int64_t density_side_ = 1;  // of a cell, in level 0
  Size density_grid_;
  mutable std::mutex density_mutex_;
  mutable std::shared_ptr<const DensityMap> density_;  // the latest

  mutable std::once_flag tissue_made_;
  mutable std::optional<measurement::Tissue> tissue_;  // when a region is first counted
};

}  // namespace oncoscale::viewer
