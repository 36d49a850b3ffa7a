#include "io/store/tile_store.hpp"

#include <algorithm>

#include "core/hash.hpp"
#include "io/store/codec.hpp"

namespace oncoscale::io {
namespace {

constexpr int64_t kRowsAtOnce = 4096;

}  // namespace

TileStore::TileStore(fs::path folder) : folder_(std::move(folder)) {
  try {
    index_ = std::make_unique<Index>(folder_ / kIndexName);
  } catch (const Error& error) {
    fail("{}: {}", (folder_ / kIndexName).string(), error.what());
  }
}

int64_t TileStore::slide_named(const std::string& name) const {
  const auto& slides = index_->slides();
  const auto found = std::ranges::lower_bound(slides, name, {}, &SlideRecord::name);
  if (found == slides.end() || found->name != name) fail("{} has no slide named {}", folder_.string(), name);
  return found - slides.begin();
}

std::optional<TileEntry> TileStore::find(int64_t slide, int64_t column, int64_t row) const {
  const int64_t tile = index_->lower_bound(slide, column, row);
  if (tile == index_->slides()[slide].end) return std::nullopt;
  const TileEntry found = entry(tile);
  return found.column == column && found.row == row ? std::optional(found) : std::nullopt;
}

void TileStore::scan_all(const Selection& selection,
                         const std::function<void(std::span<const TileEntry>)>& visit) const {
  std::vector<bool> chosen(index_->slides().size(), selection.slides.empty());
  for (const std::string& name : selection.slides) chosen[slide_named(name)] = true;
  for (int64_t number = 0; number < std::ssize(chosen); ++number) {
    if (!chosen[number]) continue;
    const Index::Slide& slide = index_->slides()[number];
    const Rect area = selection.region ? slide.scale.from_level0(*selection.region) : whole(slide.scale.size);
    const int64_t end = index_->lower_bound(number, 0, ceil_div(area.bottom(), layout().step()));
    for (int64_t at = index_->lower_bound(number, 0, (area.y - layout().size) / layout().step()); at < end;
         at += kRowsAtOnce) {
      std::vector<TileEntry> entries = index_->entries(at, std::min(end, at + kRowsAtOnce));
      std::erase_if(entries, [&](const TileEntry& tile) {
        return intersect(layout().rect(tile.column, tile.row), area).empty() ||
               (!selection.labels.empty() && std::ranges::count(selection.labels, tile.label) == 0);
      });
      visit(entries);
    }
  }
}

void TileStore::scan(const Selection& selection, Shard shard,
                     const std::function<void(std::span<const TileEntry>)>& visit) const {
  const bool everything = selection.slides.empty() && !selection.region && selection.labels.empty();
  int64_t total = everything ? size() : 0;
  if (!everything)
    scan_all(selection, [&](std::span<const TileEntry> entries) { total += std::ssize(entries); });
  const int64_t begin = total * shard.index / shard.count;
  const int64_t end = total * (shard.index + 1) / shard.count;
  if (everything) {
    for (int64_t at = begin; at < end; at += kRowsAtOnce)
      visit(index_->entries(at, std::min(end, at + kRowsAtOnce)));
    return;
  }
  int64_t passed = 0;
  scan_all(selection, [&](std::span<const TileEntry> entries) {
    const int64_t first = std::clamp<int64_t>(begin - passed, 0, std::ssize(entries));
    const int64_t last = std::clamp<int64_t>(end - passed, 0, std::ssize(entries));
    passed += std::ssize(entries);
    if (first < last) visit(entries.subspan(first, last - first));
  });
}

std::shared_ptr<const InputFile> TileStore::part(int64_t number) const {
  return open_parts_.get(number,
                         [&] { return std::make_shared<const InputFile>(folder_ / part_name(number)); });
}

Bytes TileStore::read(const Blob& blob) const try {
  Bytes bytes = part(blob.part)->read(blob.offset, blob.length);
  if (hash_bytes(bytes) != blob.checksum) fail("it is damaged; see oncoscale info --verify");
  return bytes;
} catch (const Error& error) {
  fail("{}: {}", (folder_ / part_name(blob.part)).string(), error.what());
}

void TileStore::read(const TileEntry& tile, const ImageView& pixels) const {
  decode_tile(layout().codec, read(tile.blob()), pixels);
}

}  // namespace oncoscale::io
