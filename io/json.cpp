#include "io/json.hpp"

#include <nlohmann/json.hpp>

namespace oncoscale::io {

std::string json_text(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace oncoscale::io
