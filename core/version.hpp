#pragma once

#include <string_view>

namespace oncoscale {

std::string_view version();

}  // namespace oncoscale
