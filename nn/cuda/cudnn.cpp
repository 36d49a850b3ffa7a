#include "nn/cuda/cudnn.hpp"

#include <dlfcn.h>

#include "core/error.hpp"

namespace oncoscale::nn {
namespace {

void* library() {
  static void* const loaded = [] {
    const std::string name = fmt::format("libcudnn.so.{}", CUDNN_MAJOR);
    void* const on_path = dlopen(name.c_str(), RTLD_NOW);
    return on_path != nullptr ? on_path : dlopen((ONCOSCALE_CUDNN_FOLDER "/" + name).c_str(), RTLD_NOW);
  }();
  return loaded;
}

}  // namespace

bool has_cudnn() {
  return library() != nullptr;
}

void* find_in_cudnn(const char* name) {
  void* const function = has_cudnn() ? dlsym(library(), name) : nullptr;
  if (function == nullptr) fail("{} is missing; put cuDNN {} on LD_LIBRARY_PATH", name, CUDNN_MAJOR);
  return function;
}

}  // namespace oncoscale::nn
