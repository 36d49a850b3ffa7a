#include "tiling/journal.hpp"

#include "io/sealed.hpp"

namespace oncoscale::tiling {
namespace {

constexpr double kMaxUnsavedSeconds = 20;
constexpr std::size_t kMaxUnsavedBytes = std::size_t{4} << 20;

TileResult unpack_result(std::string_view record) {
  Unpacker fields(record);
  TileResult result{
      fields.get<int64_t>(), fields.get<int64_t>(), {{}, fields.get<bool>()}, fields.get<Bytes>()};
  while (!fields.done()) result.status.damage.push_back({fields.get<Rect>(), fields.get<std::string>()});
  return result;
}

}  // namespace

void SegmentWriter::add(const TileResult& result) {
  Packer record;
  record.put(result.index, result.found, result.status.readable, result.payload);
  for (const io::Damage& damage : result.status.damage) record.put(damage.level0, damage.cause);
  records_.put(record.take());
  ++count_;
}

bool SegmentWriter::due() const {
  return records_.size() >= kMaxUnsavedBytes || age_.seconds() >= kMaxUnsavedSeconds;
}

std::string SegmentWriter::write(const io::fs::path& folder, bool durable) {
  std::string name = io::unique_name(kSegmentExtension);
  io::write_sealed(folder / name, records_.take(), durable);
  return name;
}

bool Journal::add_segment(const std::string& name, bool only_undamaged) {
  const std::optional<Bytes> bytes = io::read_sealed(folder_ / name);
  if (!bytes) return false;
  std::vector<std::pair<TileResult, Place>> results;
  for (Unpacker records(*bytes); !records.done();) {
    const auto record = records.get<std::string_view>();
    TileResult result = unpack_result(record);
    if (result.index < 0 || result.index >= size() || (only_undamaged && !result.status.damage.empty()))
      return false;
    result.payload = Bytes();
    results.emplace_back(
        std::move(result),
        Place{segments_.size(), io::kSealBytes + (record.data() - bytes->data()), std::ssize(record)});
  }
  segments_.push_back(name);
  for (const auto& [result, place] : results) {
    if (has(result.index)) continue;
    places_[result.index] = place;
    found_ += result.found;
    any_readable_ = any_readable_ || result.status.readable;
    for (const io::Damage& damage : result.status.damage)
      damage_.try_emplace({damage.level0.y, damage.level0.x}, damage);
  }
  return true;
}

std::vector<io::Damage> Journal::damage() const {
  std::vector<io::Damage> all;
  for (const auto& [corner, damage] : damage_) all.push_back(damage);
  return all;
}

Bytes Journal::payload(int64_t index) {
  if (!has(index)) fail("some of its stored tiles are gone; run the same command to redo them");
  const Place& place = places_[index];
  if (!open_ || open_segment_ != place.segment) {
    open_.emplace(folder_ / segments_[place.segment]);
    open_segment_ = place.segment;
  }
  return unpack_result(open_->read(place.offset, place.length)).payload;
}

}  // namespace oncoscale::tiling
