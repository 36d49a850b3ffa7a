#pragma once

#include <string_view>

#include "core/bytes.hpp"

namespace oncoscale::io {

/// One gzip member, at the fastest level and with no time stamp. Members laid end to end are one gzip file,
/// so a stream is compressed a piece at a time.
Bytes gzip_member(std::string_view text);

}  // namespace oncoscale::io
