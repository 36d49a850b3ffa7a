#include "io/tiff_writer.hpp"

#include "io/file.hpp"
#include "io/tiff_handle.hpp"

namespace oncoscale::io {
namespace {

void describe_page(TIFF* tiff, const TiffLayout& layout, Size size, int downsample) {
  using enum TiffLayout::Codec;
  const auto set = [&](std::uint32_t tag, int64_t value) {
    TIFFSetField(tiff, tag, static_cast<std::uint32_t>(value));
  };
  set(TIFFTAG_SUBFILETYPE, downsample > 1 ? FILETYPE_REDUCEDIMAGE : 0);
  set(TIFFTAG_IMAGEWIDTH, size.width);
  set(TIFFTAG_IMAGELENGTH, size.height);
  set(TIFFTAG_TILEWIDTH, layout.tile);
  set(TIFFTAG_TILELENGTH, layout.tile);
  set(TIFFTAG_BITSPERSAMPLE, 8);
  set(TIFFTAG_SAMPLESPERPIXEL, 3);
  set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  set(TIFFTAG_COMPRESSION, layout.codec == deflate ? COMPRESSION_ADOBE_DEFLATE : COMPRESSION_JPEG);
  set(TIFFTAG_PHOTOMETRIC, layout.codec == jpeg_ycbcr ? PHOTOMETRIC_YCBCR : PHOTOMETRIC_RGB);
  if (layout.codec != deflate) set(TIFFTAG_JPEGQUALITY, layout.quality);
  if (layout.codec == jpeg_ycbcr) set(TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
  if (layout.mpp > 0) {
    set(TIFFTAG_RESOLUTIONUNIT, RESUNIT_CENTIMETER);
    for (const std::uint32_t tag : {TIFFTAG_XRESOLUTION, TIFFTAG_YRESOLUTION})
      TIFFSetField(tiff, tag, 1e4 / (layout.mpp * downsample));
  }
}

}  // namespace

void write_tiff(const fs::path& path, const TiffLayout& layout, const Painter& paint) {
  write_file(path, "");  // reports an unwritable path, or one that is taken, in our own words
  const TiffHandle tiff(path, "w8");
  Image tile({layout.tile, layout.tile});
  for (const int downsample : layout.downsamples) {
    const Size size{ceil_div(layout.size.width, downsample), ceil_div(layout.size.height, downsample)};
    describe_page(tiff.get(), layout, size, downsample);
    std::uint32_t index = 0;
    for (int64_t y = 0; y < size.height; y += layout.tile) {
      for (int64_t x = 0; x < size.width; x += layout.tile) {
        const Rect rect = intersect({x, y, layout.tile, layout.tile}, whole(size));
        if (rect.size() != tile.size) fill(tile.view(), kWhite);
        paint(downsample, rect, tile.view().part(whole(rect.size())));
        if (TIFFWriteEncodedTile(tiff.get(), index++, tile.rgb.data(), std::ssize(tile.rgb)) < 0)
          fail_to_write(path, errno);
      }
    }
    if (TIFFWriteDirectory(tiff.get()) == 0) fail_to_write(path, errno);
  }
}

}  // namespace oncoscale::io
