#pragma once

#include <string>
#include <vector>

#include "core/geometry.hpp"
#include "io/file.hpp"

namespace oncoscale::tiling {

/// One annotated area.
struct Outline {
  /// Its class, and then those of the groups that hold it. Empty if it has none.
  std::vector<std::string> classes;
  bool negative = false;  ///< drawn as a cut-out, whatever its class
  /// In level-0 pixels from the corner of the first one. What an odd number of rings enclose is inside.
  std::vector<std::vector<Level0Point>> rings;
};

/// Whether the file's name is that of outlines, and not of an image.
bool holds_outlines(const io::fs::path& path);

/// Reads ASAP XML, ImageScope XML or QuPath GeoJSON, which may be gzipped. Points, lines and detections are
/// passed over. QuPath counts from the corner of `bounds`. Errors give the cause.
std::vector<Outline> read_outlines(const io::fs::path& path, const Rect& bounds);

}  // namespace oncoscale::tiling
