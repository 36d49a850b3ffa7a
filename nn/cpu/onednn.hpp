#pragma once

#include <oneapi/dnnl/dnnl.hpp>

extern "C" void omp_set_num_threads(int);  // declared here because clang-tidy cannot read GCC's omp.h

namespace oncoscale::nn {

inline const dnnl::engine& processor() {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  return engine;
}

// oneDNN 3 moved the arguments of every primitive. These give both versions one interface.
#if DNNL_VERSION_MAJOR >= 3
using DnnlPooling = dnnl::pooling_forward;

template <class Primitive>
typename Primitive::primitive_desc plan_forward(const dnnl::primitive_attr& attributes,
                                                const auto&... shape) {
  return typename Primitive::primitive_desc(processor(), shape..., attributes);
}

template <class Primitive>
typename Primitive::primitive_desc plan_backward(const auto& forward, const auto&... shape) {
  return typename Primitive::primitive_desc(processor(), shape..., forward);
}

inline dnnl::eltwise_forward in_place(dnnl::algorithm function, float slope, const dnnl::memory::desc& data) {
  return {plan_forward<dnnl::eltwise_forward>({}, dnnl::prop_kind::forward_inference, function, data, data,
                                              slope)};
}

inline void append(dnnl::post_ops& after, dnnl::algorithm function, float slope) {
  after.append_eltwise(function, slope, 0);
}
#else
using DnnlPooling = dnnl::pooling_v2_forward;

template <class Primitive>
typename Primitive::primitive_desc plan_forward(const dnnl::primitive_attr& attributes,
                                                const auto&... shape) {
  return {typename Primitive::desc(shape...), attributes, processor()};
}

template <class Primitive>
typename Primitive::primitive_desc plan_backward(const auto& forward, const auto&... shape) {
  return {typename Primitive::desc(shape...), processor(), forward};
}

inline dnnl::eltwise_forward in_place(dnnl::algorithm function, float slope, const dnnl::memory::desc& data) {
  return {plan_forward<dnnl::eltwise_forward>({}, dnnl::prop_kind::forward_inference, function, data, slope)};
}

inline void append(dnnl::post_ops& after, dnnl::algorithm function, float slope) {
  after.append_eltwise(1, function, slope, 0);
}
#endif

}  // namespace oncoscale::nn
