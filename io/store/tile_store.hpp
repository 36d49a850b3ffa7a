#pragma once

#include <functional>
#include <memory>

#include "core/recently_opened.hpp"
#include "io/store/index.hpp"

namespace oncoscale::io {

/// Which tiles of a store; all, unless narrowed.
struct Selection {
  std::vector<std::string> slides;  ///< by name
  std::optional<Rect> region;       ///< those that touch these level-0 pixels
  std::vector<int64_t> labels;
};

/// One of `count` runs of nearly equal length, such as a rank's.
struct Shard {
  int64_t index = 0, count = 1;
};

/// Reads a tile store. It is opened on the main thread; after that any threads may use it at once, because
/// they read with pread and not through HDF5. Every tile is checked against its checksum. Errors name the
/// file.
class TileStore {
 public:
  explicit TileStore(fs::path folder);

  [[nodiscard]] const fs::path& folder() const { return folder_; }
  [[nodiscard]] const Index& index() const { return *index_; }
  [[nodiscard]] const StoreLayout& layout() const { return index_->layout(); }
  [[nodiscard]] int64_t size() const { return index_->size(); }

  /// Throws if the store has no slide of that name.
  [[nodiscard]] int64_t slide_named(const std::string& name) const;
  [[nodiscard]] TileEntry entry(int64_t tile) const { return index_->entries(tile, tile + 1)[0]; }
  /// The tile at a place in a slide's grid, if it is stored.
  [[nodiscard]] std::optional<TileEntry> find(int64_t slide, int64_t column, int64_t row) const;

  /// Visits a shard of a selection in the order of the index, a few thousand tiles at a time.
  void scan(const Selection& selection, Shard shard,
            const std::function<void(std::span<const TileEntry>)>& visit) const;

  [[nodiscard]] Bytes read(const Blob& blob) const;
  /// `pixels` is of the store's tile size, with no gaps between rows.
  void read(const TileEntry& tile, const ImageView& pixels) const;

  /// One slide as an image of one level, so that read_region() gives any rectangle, across the borders of
  /// tiles. What is not stored is background. It must not outlive the store.
  [[nodiscard]] std::unique_ptr<Slide> open_slide(int64_t slide) const;

 private:
  [[nodiscard]] std::shared_ptr<const InputFile> part(int64_t number) const;
  void scan_all(const Selection& selection,
                const std::function<void(std::span<const TileEntry>)>& visit) const;

  fs::path folder_;
  std::unique_ptr<Index> index_;
  mutable RecentlyOpened<InputFile> open_parts_{128};
};

/// Reads every byte that the index refers to, and says what is wrong: nothing for a sound store. Main thread
/// only.
std::vector<std::string> verify_store(const TileStore& store, int threads);

}  // namespace oncoscale::io
