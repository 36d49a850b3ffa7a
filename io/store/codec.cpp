#include "io/store/codec.hpp"

#include <zstd.h>

#include <cstring>
#include <memory>

#include "io/jpeg.hpp"

namespace oncoscale::io {

Bytes encode_tile(Codec codec, const ImageView& tile, int quality) {
  if (codec == Codec::jpeg) return encode_jpeg(tile, quality);
  const std::string_view pixels = as_chars(std::span<const std::uint8_t>(tile.data, 3 * tile.size.area()));
  if (codec == Codec::raw) return Bytes(pixels);
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  Bytes frame(ZSTD_compressBound(pixels.size()), '\0');
  const std::size_t length =
      ZSTD_compressCCtx(context.get(), frame.data(), frame.size(), pixels.data(), pixels.size(), 1);
  if (ZSTD_isError(length) != 0) throw std::bad_alloc();
  frame.resize(length);
  return frame;
}

void decode_tile(Codec codec, std::string_view bytes, const ImageView& tile) {
  if (codec == Codec::jpeg) return decode_jpeg(bytes, {}, JpegColour::as_marked, tile);
  const std::size_t wanted = 3 * tile.size.area();
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  const std::size_t length =
      codec == Codec::raw ? bytes.copy(reinterpret_cast<char*>(tile.data), wanted)
                          : ZSTD_decompressDCtx(context.get(), tile.data, wanted, bytes.data(), bytes.size());
  if (length != wanted) fail("a stored tile is not of the store's size");
}

}  // namespace oncoscale::io
