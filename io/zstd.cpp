#include "io/zstd.hpp"

#include <zstd.h>

#include <memory>

namespace oncoscale::io {

Bytes zstd_frame(std::string_view bytes) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  Bytes frame(ZSTD_compressBound(bytes.size()), '\0');
  const std::size_t length =
      ZSTD_compressCCtx(context.get(), frame.data(), frame.size(), bytes.data(), bytes.size(), 1);
  if (ZSTD_isError(length) != 0) throw std::bad_alloc();
  frame.resize(length);
  return frame;
}

bool read_zstd_frame(std::string_view frame, void* into, std::size_t size) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  return ZSTD_decompressDCtx(context.get(), into, size, frame.data(), frame.size()) == size;
}

}  // namespace oncoscale::io
