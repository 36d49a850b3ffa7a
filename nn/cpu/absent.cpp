#include "core/error.hpp"
#include "nn/backend.hpp"

namespace oncoscale::nn {

// NOLINTNEXTLINE(performance-unnecessary-value-param): the real one keeps it
std::unique_ptr<Backend> make_cpu_backend(DenseNetwork /*dense*/, Precision /*precision*/) {
  fail("the cpu back end is not built");
}

bool cpu_has_bf16() {
  return false;
}

bool cpu_can_run_bf16() {
  return false;
}

}  // namespace oncoscale::nn
