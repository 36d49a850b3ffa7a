#include "nn/cpu/convert.hpp"

// Highway compiles this file once for each instruction set, and picks one at run time.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/cpu/convert.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace oncoscale::nn::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class Floats>
int64_t convert_from(int64_t i, Floats floats, const std::uint8_t* bytes, int64_t count, const Rows out) {
  const auto lanes = static_cast<int64_t>(hn::Lanes(floats));
  const hn::Rebind<hwy::bfloat16_t, Floats> halves;
  for (; i + lanes <= count; i += lanes) {
    const auto integers =
        hn::PromoteTo(hn::RebindToSigned<Floats>(), hn::LoadU(hn::Rebind<std::uint8_t, Floats>(), bytes + i));
    const auto values = hn::Sub(hn::ConvertTo(floats, integers), hn::Set(floats, kByteOffset));
    if (out.narrow) {
      hn::StoreU(hn::DemoteTo(halves, values), halves,
                 reinterpret_cast<hwy::bfloat16_t*>(out.data) + i);  // exact
    } else {
      hn::StoreU(values, floats, reinterpret_cast<float*>(out.data) + i);
    }
  }
  return i;
}

void convert_vectors(const std::uint8_t* bytes, int64_t count, const Rows& out) {
  const int64_t done = convert_from(0, hn::ScalableTag<float>(), bytes, count, out);
  convert_from(done, hn::CappedTag<float, 1>(), bytes, count, out);
}

}  // namespace oncoscale::nn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace oncoscale::nn {

HWY_EXPORT(convert_vectors);

void convert_bytes(const std::uint8_t* bytes, int64_t count, const Rows& out) {
  HWY_DYNAMIC_DISPATCH(convert_vectors)(bytes, count, out);
}

}  // namespace oncoscale::nn
#endif
