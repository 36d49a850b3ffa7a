#include "core/error.hpp"
#include "dmr/device/haar.hpp"

namespace oncoscale::dmr {

std::vector<Coefficient> haar_on_gpu(const SparseSignals& /*signals*/, int /*gpu*/) {
  fail("this program was built without CUDA; rebuild it where nvcc is");
}

}  // namespace oncoscale::dmr
