#include "io/jpeg.hpp"

#include <csetjmp>
#include <cstdio>

// These two need <cstdio> first, and this order.
#include <jpeglib.h>
//
#include <jerror.h>

namespace oncoscale::io {
namespace {

/// libjpeg reports errors by a long jump, so nothing with a destructor may live inside a guarded step.
class Decoder {
 public:
  /// Stray bytes between markers are common in photographs and harmless, but in a scanner's tile mean damage.
  explicit Decoder(bool allow_stray_bytes) : allow_stray_bytes_(allow_stray_bytes) {
    jpeg.err = jpeg_std_error(&errors_);
    jpeg.client_data = this;
    errors_.error_exit = give_up;
    errors_.emit_message = [](j_common_ptr common, int level) {
      const int code = common->err->msg_code;
      const bool harmless =
          code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL ||
          (code == JWRN_EXTRANEOUS_DATA && static_cast<Decoder*>(common->client_data)->allow_stray_bytes_);
      if (level < 0 && !harmless) give_up(common);
    };
    guarded([&] { jpeg_create_decompress(&jpeg); });
  }
  ~Decoder() { jpeg_destroy_decompress(&jpeg); }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  template <class Step>
  void guarded(Step step) {
    if (setjmp(escape_) != 0) fail("damaged JPEG data ({})", message_.data());
    step();
  }

  void read_header(std::string_view stream, bool needs_image) {
    guarded([&] {
      jpeg_mem_src(&jpeg, reinterpret_cast<const unsigned char*>(stream.data()), stream.size());
      jpeg_read_header(&jpeg, needs_image ? TRUE : FALSE);
    });
  }

  jpeg_decompress_struct jpeg{};

 private:
  [[noreturn]] static void give_up(j_common_ptr common) {
    auto* decoder = static_cast<Decoder*>(common->client_data);
    common->err->format_message(common, decoder->message_.data());
    std::longjmp(decoder->escape_, 1);
  }

  bool allow_stray_bytes_;
  jpeg_error_mgr errors_{};
  std::jmp_buf escape_{};
  std::array<char, JMSG_LENGTH_MAX> message_{};
};

}  // namespace

Size jpeg_size(std::string_view stream) {
  Decoder decoder(true);
  decoder.read_header(stream, true);
  return {decoder.jpeg.image_width, decoder.jpeg.image_height};
}

void decode_jpeg(std::string_view stream, std::string_view tables, JpegColour colour, const ImageView& out) {
  Decoder decoder(colour == JpegColour::as_marked);
  jpeg_decompress_struct& jpeg = decoder.jpeg;
  if (!tables.empty()) decoder.read_header(tables, false);
  decoder.read_header(stream, true);

  const Size size{jpeg.image_width, jpeg.image_height};
  if (size.width < out.size.width || size.height < out.size.height || 3 * size.width > out.row_bytes ||
      size.area() > std::max<int64_t>(out.size.area(), 1 << 24)) {
    fail("damaged JPEG data (it is {} x {} pixels, not {} x {})", size.width, size.height, out.size.width,
         out.size.height);
  }
  if (jpeg.num_components == 4) fail("the JPEG data is CMYK; save it as RGB");
  if (colour == JpegColour::rgb_unless_jfif)
    colour = jpeg.saw_JFIF_marker != 0 ? JpegColour::ycbcr : JpegColour::rgb;
  if (jpeg.num_components == 3 && colour != JpegColour::as_marked) {
    jpeg.jpeg_color_space = colour == JpegColour::rgb ? JCS_RGB : JCS_YCbCr;
  }
  jpeg.out_color_space = JCS_RGB;

  std::vector<JSAMPROW> rows(size.height);
  std::vector<JSAMPLE> unwanted_row(size.height > out.size.height ? 3 * size.width : 0);
  for (int64_t y = 0; y < size.height; ++y)
    rows[y] = y < out.size.height ? out.at(0, y) : unwanted_row.data();
  decoder.guarded([&] {
    jpeg_start_decompress(&jpeg);
    while (jpeg.output_scanline < jpeg.output_height) {
      jpeg_read_scanlines(&jpeg, &rows[jpeg.output_scanline], jpeg.output_height - jpeg.output_scanline);
    }
    jpeg_finish_decompress(&jpeg);
  });
}

Bytes encode_jpeg(const ImageView& image, int quality) {
  jpeg_error_mgr errors{};
  jpeg_compress_struct jpeg{.err = jpeg_std_error(&errors)};  // it can fail only for want of memory
  jpeg_create_compress(&jpeg);
  // More than the worst image takes, so that libjpeg never replaces it.
  thread_local std::vector<unsigned char> room;
  room.resize(std::max<std::size_t>(
      room.size(), 6 * round_up(image.size.width, 16) * round_up(image.size.height, 16) + 2048));
  unsigned char* start = room.data();
  unsigned long length = room.size();
  jpeg_mem_dest(&jpeg, &start, &length);
  jpeg.image_width = static_cast<JDIMENSION>(image.size.width);
  jpeg.image_height = static_cast<JDIMENSION>(image.size.height);
  jpeg.input_components = 3;
  jpeg.in_color_space = JCS_RGB;
  jpeg_set_defaults(&jpeg);
  jpeg_set_quality(&jpeg, quality, TRUE);
  if (quality > 90) jpeg.comp_info[0].h_samp_factor = jpeg.comp_info[0].v_samp_factor = 1;
  std::vector<JSAMPROW> rows(image.size.height);
  for (int64_t y = 0; y < image.size.height; ++y) rows[y] = image.at(0, y);
  jpeg_start_compress(&jpeg, TRUE);
  jpeg_write_scanlines(&jpeg, rows.data(), jpeg.image_height);
  jpeg_finish_compress(&jpeg);
  jpeg_destroy_compress(&jpeg);
  return Bytes(as_chars(std::span<const unsigned char>(start, length)));
}

Image decode_jpeg(std::string_view file) {
  Image image(jpeg_size(file));
  decode_jpeg(file, {}, JpegColour::as_marked, image.view());
  return image;
}

}  // namespace oncoscale::io
