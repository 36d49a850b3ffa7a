#pragma once

#include <string>
#include <vector>

#include "core/geometry.hpp"
#include "io/file.hpp"

namespace oncoscale::tiling {

/// One annotated area, or some points.
struct Outline {
  /// Its class, and then those of the groups that hold it. Empty if it has none.
  std::vector<std::string> classes;
  bool negative = false;  ///< drawn as a cut-out, whatever its class
  /// In level-0 pixels from the corner of the first one. What an odd number of rings enclose is inside.
  std::vector<std::vector<Level0Point>> rings;
  std::vector<Level0Point> points;
  bool detection = false;  ///< one of QuPath's, whose rings are those of its nucleus
};

enum class Marks {
  areas,
  all  ///< points and detections too, and the parts of a multipolygon one by one
};

/// Whether the file's name is that of outlines, and not of an image.
bool holds_outlines(const io::fs::path& path);

/// Reads ASAP XML, ImageScope XML or QuPath GeoJSON, which may be gzipped. Lines are passed over.
/// QuPath counts from the corner of `bounds`. Errors give the cause.
std::vector<Outline> read_outlines(const io::fs::path& path, const Rect& bounds, Marks marks = Marks::areas);

}  // namespace oncoscale::tiling
