#include "io/store/columns.hpp"

#include <cstring>

namespace oncoscale::io {

int64_t Column::row_bytes() const {
  return std::ssize(fields) * (type == Hdf5Writer::Type::int8 ? 1 : type == Hdf5Writer::Type::int32 ? 4 : 8);
}

Hdf5Writer::Dims Column::dims(int64_t rows) const {
  return fields.size() == 1 ? Hdf5Writer::Dims{rows} : Hdf5Writer::Dims{rows, std::ssize(fields)};
}

Bytes Column::encode(std::span<const TileEntry> entries) const {
  const int64_t width = row_bytes() / std::ssize(fields);
  Bytes bytes;
  for (const TileEntry& entry : entries) {
    for (const auto field : fields) bytes += as_chars(std::span(&(entry.*field), 1)).substr(0, width);
  }
  return bytes;
}

void Column::read(const InputFile& file, const Extent& extent, int64_t first,
                  std::span<TileEntry> entries) const {
  if (first < 0 || (first + std::ssize(entries)) * row_bytes() > extent.length)
    fail("its '{}' has no row {}", name, first + std::ssize(entries) - 1);
  const int64_t width = row_bytes() / std::ssize(fields);
  const Bytes bytes = file.read(extent.offset + first * row_bytes(), std::ssize(entries) * row_bytes());
  const char* at = bytes.data();
  for (TileEntry& entry : entries) {
    for (const auto field : fields) {
      entry.*field = (at[width - 1] & 0x80) != 0 ? -1 : 0;
      std::memcpy(&(entry.*field), std::exchange(at, at + width), width);
    }
  }
}

void write_layout(Hdf5Writer& file, const std::string& format, const StoreLayout& layout) {
  file.set_attribute("format", format);
  file.set_attribute("format_version", kStoreVersion);
  file.set_attribute("size", layout.size);
  file.set_attribute("overlap", layout.overlap);
  file.set_attribute("codec", kCodecNames.at(static_cast<std::size_t>(layout.codec)));
  file.set_attribute("settings", layout.settings);
}

}  // namespace oncoscale::io
