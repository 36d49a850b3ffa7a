// The web application, which is built into the program.
#include "dmr/service/api/call.hpp"
#include "web_files.hpp"

namespace oncoscale::dmr::service {

bool send_page(Exchange& exchange) {
  static const std::map<std::string, std::string> kTypes{{".html", "text/html; charset=utf-8"},
                                                         {".css", "text/css; charset=utf-8"},
                                                         {".js", "text/javascript; charset=utf-8"},
                                                         {".svg", "image/svg+xml"}};
  if (exchange.method != "GET" && exchange.method != "HEAD") return false;
  for (const auto& [path, content] : embedded::kWebFiles) {
    if (path != (exchange.path == "/" ? "/index.html" : exchange.path)) continue;
    exchange.reply(200, content(), {{"Content-Type", kTypes.at(io::fs::path(path).extension())}});
    return true;
  }
  return false;
}

}  // namespace oncoscale::dmr::service
