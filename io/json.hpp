#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>

namespace oncoscale::io {

using Json = nlohmann::ordered_json;

/// File names need not be UTF-8, but JSON must be: such bytes become U+FFFD. An indent of -1 gives one line.
std::string json_text(const Json& json, int indent = -1);

/// A float that is written as 0.7, and not as 0.699999988.
double short_form(float value);

}  // namespace oncoscale::io
