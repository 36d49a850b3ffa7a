#pragma once

#include <oneapi/dnnl/dnnl.hpp>

extern "C" void omp_set_num_threads(int);  // declared here because clang-tidy cannot read GCC's omp.h

namespace oncoscale::nn {

inline const dnnl::engine& processor() {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  return engine;
}

}  // namespace oncoscale::nn
