#include "io/gzip.hpp"

#include <libdeflate.h>
#include <zlib.h>

#include <memory>

namespace oncoscale::io {

Bytes gzip_member(std::string_view text) {
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(1), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  Bytes member(libdeflate_gzip_compress_bound(compressor.get(), text.size()), '\0');
  member.resize(
      libdeflate_gzip_compress(compressor.get(), text.data(), text.size(), member.data(), member.size()));
  return member;
}

Bytes read_maybe_gzipped(const fs::path& path, std::int64_t max_bytes) {
  const InputFile readable(path);
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> file(gzopen(path.c_str(), "rbe"), gzclose);
  Bytes bytes;
  Bytes piece(1 << 16, '\0');
  for (int got = 0; (got = gzread(file.get(), piece.data(), static_cast<unsigned>(piece.size()))) > 0;) {
    if (std::ssize(bytes.append(piece, 0, got)) > max_bytes)
      fail("it is larger than the limit of {} MiB", max_bytes >> 20);
  }
  if (int error = Z_OK; gzerror(file.get(), &error) == nullptr || error != Z_OK)
    fail("it is damaged or cut short");
  return bytes;
}

}  // namespace oncoscale::io
