#pragma once

#include "io/store/layout.hpp"

namespace oncoscale::io {

constexpr int kDefaultQuality = 90;

/// A complete JPEG file or zstd frame, or the pixels themselves. `tile` has no gaps between its rows.
Bytes encode_tile(Codec codec, const ImageView& tile, int quality);
void decode_tile(Codec codec, std::string_view bytes, const ImageView& tile);

}  // namespace oncoscale::io
