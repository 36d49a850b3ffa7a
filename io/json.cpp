#include "io/json.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace oncoscale::io {

std::string json_text(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

double short_form(float value) {
  return std::stod(fmt::format("{}", value));
}

}  // namespace oncoscale::io
