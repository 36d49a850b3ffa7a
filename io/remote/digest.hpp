#pragma once

#include <string>
#include <string_view>

#include "io/file.hpp"

namespace oncoscale::io {

/// In lower-case hexadecimal.
std::string md5_of_file(const fs::path& path);
std::string sha256(std::string_view bytes);

/// An MD5 sum given in hexadecimal or base64, in lower-case hexadecimal; empty if the text is neither.
std::string parse_md5(std::string_view text);

}  // namespace oncoscale::io
