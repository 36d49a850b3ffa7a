#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "dmr/service/net/stream.hpp"
#include "io/file.hpp"

namespace oncoscale::dmr::service {

using Headers = std::vector<std::pair<std::string, std::string>>;

/// One request, whose body has not yet been read, and its one reply.
class Exchange {
 public:
  virtual ~Exchange() = default;

  /// Empty if there is none.
  [[nodiscard]] virtual std::string header(const char* name) const = 0;
  virtual void read_body(const std::function<void(std::string_view)>& take) = 0;

  /// The headers take the place of any usual ones of their names.
  virtual void reply(int status, std::string_view body, const Headers& headers = {}) = 0;
  virtual void reply_with(const io::InputFile& file, const Headers& headers) = 0;
  /// Becomes a WebSocket that only speaks: it sends the news at once, whenever it is woken, and now and then.
  /// It ends when the peer goes or `news` throws.
  virtual void broadcast(const Waker& waker, const std::function<std::string()>& news) = 0;

  std::string method, path;
  std::map<std::string, std::string> query;  ///< decoded
  std::int64_t length = 0;                   ///< of the body
  bool wants_websocket = false;
  Address peer;
};

struct HttpOptions {
  std::optional<Tls> tls;
  int most_connections = 256;  ///< of which another host may have half
  double idle_seconds = 30;
};

/// Gives each connection a thread, for ever. What `handle` throws is sent as {"error"}: a Refusal with its
/// status, a UsageError as 400, and anything else, which only the log explains, as 500 or 507.
[[noreturn]] void serve_http(const Listener& listener, const HttpOptions& options,
                             const std::function<void(Exchange&)>& handle);

}  // namespace oncoscale::dmr::service
