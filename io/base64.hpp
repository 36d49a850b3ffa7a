#pragma once

#include <string>
#include <string_view>

#include "core/bytes.hpp"

namespace oncoscale::io {

std::string to_base64(std::string_view bytes);
/// Stops at the first character that is not base64.
Bytes from_base64(std::string_view text);

}  // namespace oncoscale::io
