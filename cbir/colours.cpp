#include "cbir/colours.hpp"

// Highway compiles this file once for each instruction set, and picks one at run time.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cbir/colours.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace oncoscale::cbir::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

void bin_row(const std::uint8_t* rgb, int64_t width, std::uint16_t* bins) {
  const hn::ScalableTag<std::uint16_t> words;
  const hn::Rebind<std::uint8_t, decltype(words)> bytes;
  const auto step = static_cast<int64_t>(hn::Lanes(words));
  int64_t x = 0;
  for (; x + step <= width; x += step) {
    auto red = hn::Zero(bytes);
    auto green = red;
    auto blue = red;
    hn::LoadInterleaved3(bytes, rgb + 3 * x, red, green, blue);
    const auto level = [&](auto channel)
                           HWY_ATTR { return hn::ShiftRight<5>(hn::PromoteTo(words, channel)); };
    hn::StoreU(hn::ShiftLeft<6>(level(red)) | hn::ShiftLeft<3>(level(green)) | level(blue), words, bins + x);
  }
  for (; x < width; ++x)
    bins[x] =
        static_cast<std::uint16_t>(rgb[3 * x] >> 5 << 6 | rgb[3 * x + 1] >> 5 << 3 | rgb[3 * x + 2] >> 5);
}

}  // namespace oncoscale::cbir::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oncoscale::cbir {

HWY_EXPORT(bin_row);

void Colours::assign(const io::ImageView& image) {
  size = image.size;
  bins.resize(std::max<std::size_t>(bins.size(), size.area()));
  for (int64_t y = 0; y < size.height; ++y)
    HWY_DYNAMIC_DISPATCH(bin_row)(image.at(0, y), size.width, &bins[y * size.width]);
}

Colours colours_of(const io::ImageView& image) {
  Colours colours;
  colours.assign(image);
  return colours;
}

}  // namespace oncoscale::cbir
#endif
