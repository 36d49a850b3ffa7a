#include "io/image.hpp"

#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include "io/opencv.hpp"

namespace oncoscale::io {
namespace {

Bytes encode(const Image& image, const char* extension, const std::vector<int>& options) {
  cv::Mat bgr;
  cv::cvtColor(as_mat(image), bgr, cv::COLOR_RGB2BGR);
  std::vector<std::uint8_t> encoded;
  cv::imencode(extension, bgr, encoded, options);
  return {encoded.begin(), encoded.end()};
}

}  // namespace

ImageView Image::reshape(Size dimensions) {
  size = dimensions;
  if (std::ssize(rgb) < 3 * size.area()) rgb.resize(3 * size.area());
  return view();
}

void fill(const ImageView& image, Rgb colour) {
  if (image.size.area() == 0) return;
  for (int64_t x = 0; x < image.size.width; ++x) std::ranges::copy(colour, image.at(x, 0));
  for (int64_t y = 1; y < image.size.height; ++y)
    std::memcpy(image.at(0, y), image.data, 3 * image.size.width);
}

void copy_pixels(const ImageView& from, const ImageView& to) {
  for (int64_t y = 0; y < from.size.height; ++y) std::memcpy(to.at(0, y), from.at(0, y), 3 * from.size.width);
}

Bytes encode_png(const Image& image) {
  return encode(image, ".png", {});
}

Bytes encode_jpeg(const Image& image, int quality) {
  return encode(image, ".jpg", {cv::IMWRITE_JPEG_QUALITY, quality});
}

}  // namespace oncoscale::io
