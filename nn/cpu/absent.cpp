#include "core/error.hpp"
#include "nn/backend.hpp"

namespace oncoscale::nn {

std::unique_ptr<Backend> make_cpu_backend(DenseNetwork /*dense*/, Precision /*precision*/) {
  fail("the cpu back end is not built");
}

bool cpu_has_bf16() {
  return false;
}

}  // namespace oncoscale::nn
