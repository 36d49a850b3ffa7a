#pragma once

#include <string_view>

#include "core/bytes.hpp"
#include "io/file.hpp"

namespace oncoscale::io {

/// One gzip member, at the fastest level and with no time stamp. Members laid end to end are one gzip file,
/// so a stream is compressed a piece at a time.
Bytes gzip_member(std::string_view text);
/// The same, as TIFF wraps it.
Bytes zlib_stream(std::string_view bytes);

/// The contents of a file, whether it is gzipped or not. Errors give the cause.
Bytes read_maybe_gzipped(const fs::path& path, std::int64_t max_bytes);

}  // namespace oncoscale::io
