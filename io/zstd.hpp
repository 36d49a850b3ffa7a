#pragma once

#include "core/bytes.hpp"

namespace oncoscale::io {

/// One frame, at the fastest ordinary level.
Bytes zstd_frame(std::string_view bytes);
/// False unless the frame holds exactly `size` bytes.
[[nodiscard]] bool read_zstd_frame(std::string_view frame, void* into, std::size_t size);

}  // namespace oncoscale::io
