#include "core/version.hpp"

namespace oncoscale {

std::string_view version() {
  return ONCOSCALE_VERSION;
}

}  // namespace oncoscale
