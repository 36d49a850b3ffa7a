// index.h5, as a file.
#pragma once

#include <map>

#include "io/store/columns.hpp"

namespace oncoscale::io {

class Catalogue;

/// Lists the current version of each slide, holding one slide's rows at a time. Returns how many tiles have
/// each label. Main thread only.
std::map<int64_t, int64_t> write_index(const fs::path& path, const Catalogue& catalogue);

/// Whether a file, of which the first 2 x kHdf5HeaderBytes will do, is an index. Main thread only.
bool is_index(const fs::path& path);

/// Made on the main thread; after that any thread may read it. Errors give the cause.
class Index {
 public:
  explicit Index(const fs::path& path);

  struct Slide : SlideRecord {
    int64_t begin = 0, end = 0;  ///< its rows
    std::uint64_t rows_checksum = 0;
    std::vector<Damage> damage;  ///< for which tiles are missing
  };

  [[nodiscard]] const StoreLayout& layout() const { return layout_; }
  /// In order of name.
  [[nodiscard]] const std::vector<Slide>& slides() const { return slides_; }
  /// The size of each, by number.
  [[nodiscard]] const std::map<int64_t, int64_t>& parts() const { return parts_; }
  /// The number of tiles.
  [[nodiscard]] int64_t size() const { return slides_.empty() ? 0 : slides_.back().end; }

  [[nodiscard]] std::vector<TileEntry> entries(int64_t begin, int64_t end) const;
  /// A slide's first row that is not before this place in its grid.
  [[nodiscard]] int64_t lower_bound(int64_t slide, int64_t column, int64_t row) const;
  /// Whether a slide's rows are as they were written.
  [[nodiscard]] bool is_intact(int64_t slide) const;

 private:
  InputFile file_;
  StoreLayout layout_;
  std::vector<Slide> slides_;
  std::map<int64_t, int64_t> parts_;
  std::vector<Extent> columns_;
};

}  // namespace oncoscale::io
