#include "io/gzip.hpp"

#include <libdeflate.h>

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

}  // namespace oncoscale::io
