#include "dmr/service/net/http.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/beast/core/buffers_to_string.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <boost/beast/websocket.hpp>
#include <curl/curl.h>
#include <nlohmann/json.hpp>

#include <mutex>
#include <thread>

#include "core/log.hpp"
#include "core/text.hpp"
#include "dmr/service/refusal.hpp"
#include "io/json.hpp"

namespace oncoscale::dmr::service {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;

constexpr std::size_t kHeaderBytes = 16 << 10;
/// A body must move this much in each idle time.
constexpr std::int64_t kPaceBytes = 16 << 10, kPieceBytes = 256 << 10;
constexpr int kRefusingThreads = 16;
constexpr double kRefusingSeconds = 2, kNewsSeconds = 15;

/// A Stream as Beast wants it. Its errors pass through Beast as exceptions.
struct Wire {
  using executor_type = asio::io_context::executor_type;  // NOLINT(readability-identifier-naming)

  static executor_type get_executor() {
    static asio::io_context never_run;
    return never_run.get_executor();
  }

  template <class Buffers, class... Code>
  std::size_t read_some(const Buffers& buffers, Code&... code) {
    (code.clear(), ...);
    if (before_read) before_read();
    const asio::mutable_buffer first = beast::buffers_front(buffers);
    return first.size() == 0 ? 0 : stream.read_some(first.data(), first.size());
  }

  template <class Buffers, class... Code>
  std::size_t write_some(const Buffers& buffers, Code&... code) {
    (code.clear(), ...);
    const std::string bytes = beast::buffers_to_string(buffers);
    stream.write(bytes);
    return bytes.size();
  }

  friend void teardown(beast::role_type /*role*/, Wire& /*wire*/, beast::error_code& /*code*/) {}

  Stream& stream;
  std::function<void()> before_read;
};

std::string decoded(std::string text) {
  std::ranges::replace(text, '+', ' ');
  int size = 0;
  const std::unique_ptr<char, decltype(&curl_free)> bytes(curl_easy_unescape(nullptr, text.c_str(), 0, &size),
                                                          curl_free);
  return {bytes.get(), static_cast<std::size_t>(size)};
}

class BeastExchange final : public Exchange {
 public:
  BeastExchange(Stream& stream, beast::flat_buffer& buffer, const HttpOptions& options)
      : wire_{stream}, buffer_(buffer), options_(options) {}

  void read_head() {
    parser_.header_limit(kHeaderBytes);
    parser_.body_limit(std::numeric_limits<std::int64_t>::max());
    beast::error_code code;
    http::read_header(wire_, buffer_, parser_, code);
    if (code == http::error::header_limit) refuse(431, "a request's header may have {} bytes", kHeaderBytes);
    if (code) refuse(400, "this is not HTTP: {}", code.message());
    if (!header("Transfer-Encoding").empty()) refuse(411, "a body needs a Content-Length");
    unread_ = length = static_cast<std::int64_t>(parser_.content_length().value_or(0));
    keeps_alive_ = parser_.keep_alive();
    method = std::string(parser_.get().method_string());
    wants_websocket = beast::websocket::is_upgrade(parser_.get());
    const std::string target(parser_.get().target());
    path = target.substr(0, target.find('?'));
    for (const std::string_view pair :
         split(std::string_view(target).substr(std::min(target.size(), path.size() + 1)), '&')) {
      const std::size_t mark = std::min(pair.size(), pair.find('='));
      if (mark > 0)
        query[decoded(std::string(pair.substr(0, mark)))] =
            decoded(std::string(pair.substr(std::min(pair.size(), mark + 1))));
    }
  }

  [[nodiscard]] std::string header(const char* name) const override {
    return std::string(parser_.get()[name]);
  }

  void read_body(const std::function<void(std::string_view)>& take) override {
    if (to_lower(header("Expect")) == "100-continue") write("HTTP/1.1 100 Continue\r\n\r\n");
    Bytes piece(std::min(unread_, kPieceBytes), '\0');
    for (std::int64_t moved = kPaceBytes; unread_ > 0;) {
      if (moved >= kPaceBytes) wire_.stream.limit(options_.idle_seconds);
      const std::size_t most = std::min(unread_, kPieceBytes);
      std::size_t count = asio::buffer_copy(asio::buffer(piece, most), buffer_.data());
      buffer_.consume(count);
      if (count == 0) count = wire_.stream.read_some(piece.data(), most);
      moved = (moved >= kPaceBytes ? 0 : moved) + static_cast<std::int64_t>(count);
      unread_ -= static_cast<std::int64_t>(count);
      take({piece.data(), count});
    }
  }

  void reply(int status, std::string_view body, const Headers& headers) override {
    write(head(status, body.size(), headers).append(method == "HEAD" ? "" : body));
  }

  void reply_with(const io::InputFile& file, const Headers& headers) override {
    write(head(200, file.size(), headers));
    for (std::int64_t at = 0; at < file.size(); at += kPieceBytes)
      write(file.read(at, std::min(kPieceBytes, file.size() - at)));
  }

  void broadcast(const Waker& waker, const std::function<std::string()>& news) override {
    replied_ = true;
    keeps_alive_ = false;
    beast::websocket::stream<Wire&, false> socket(wire_);
    socket.read_message_max(1024);
    socket.set_option(beast::websocket::stream_base::decorator(
        [](auto& response) { response.set(http::field::server, "oncoscale"); }));
    socket.accept(parser_.get());
    const auto speak = [&] {
      wire_.stream.limit(options_.idle_seconds);
      socket.write(asio::buffer(news()));
    };
    // Beast answers pings and closes inside a read, so the speaking is done while that waits.
    wire_.before_read = [&] {
      while (!wire_.stream.wait(waker, kNewsSeconds)) speak();
      wire_.stream.limit(options_.idle_seconds);
    };
    speak();
    beast::error_code code;
    for (beast::flat_buffer ignored; !code; ignored.clear()) socket.read(ignored, code);
  }

  void reply_with_error(int status, std::string_view message) {
    if (replied_) fail<NetError>("the reply was cut short");
    Headers headers;
    if (status == 429 || status == 503) headers.emplace_back("Retry-After", "10");
    reply(status, io::json_text({{"error", message}}), headers);
  }

  [[nodiscard]] bool keeps_alive() const { return keeps_alive_ && unread_ == 0; }
  void close_after() { keeps_alive_ = false; }

 private:
  void write(std::string_view bytes) {
    wire_.stream.limit(options_.idle_seconds);
    wire_.stream.write(bytes);
  }

  std::string head(int status, std::size_t size, const Headers& headers) {
    replied_ = true;
    http::response<http::empty_body> response;
    response.result(status);
    response.keep_alive(keeps_alive());
    response.content_length(size);
    response.set("Content-Type", "application/json");
    response.set("Cache-Control", "no-store");
    response.set("X-Content-Type-Options", "nosniff");
    response.set("Referrer-Policy", "same-origin");
    response.set("Content-Security-Policy",
                 "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'");
    for (const auto& [name, value] : headers) response.set(name, value);
    return (std::ostringstream() << response.base()).str();
  }

  Wire wire_;
  beast::flat_buffer& buffer_;
  const HttpOptions& options_;
  http::request_parser<http::empty_body> parser_;
  std::int64_t unread_ = 0;
  bool keeps_alive_ = false, replied_ = false;
};

void converse(Descriptor socket, const Address& peer, bool admitted, const HttpOptions& options,
              const std::function<void(Exchange&)>& handle) {
  Stream stream(std::move(socket), options.tls ? &*options.tls : nullptr,
                admitted ? options.idle_seconds : kRefusingSeconds);
  for (beast::flat_buffer buffer;; stream.limit(options.idle_seconds)) {
    BeastExchange exchange(stream, buffer, options);
    exchange.peer = peer;
    try {
      exchange.read_head();
      if (!admitted) {
        exchange.close_after();
        refuse(503, "the service has as many connections as it allows; try again shortly");
      }
      handle(exchange);
    } catch (const NetError&) {
      throw;
    } catch (const Refusal& refusal) {
      exchange.reply_with_error(refusal.status, refusal.what());
    } catch (const UsageError& error) {
      exchange.reply_with_error(400, error.what());
    } catch (const std::exception& error) {
      log_warning("{} {}: {}", printable(exchange.method), printable(exchange.path), error.what());
      const bool of_disk = dynamic_cast<const OutputError*>(&error) != nullptr;
      exchange.reply_with_error(of_disk ? 507 : 500,
                                of_disk ? "the service cannot write to its disk; tell its administrator"
                                        : "the service failed; its log has the cause");
    }
    if (!exchange.keeps_alive()) return stream.linger();
  }
}

/// Counts the open connections, in all and by host.
class Doorman {
 public:
  explicit Doorman(int most) : most_(most) {}

  /// How far this one is over a limit; 0 or less is within.
  int enter(const Address& peer) {
    const std::lock_guard lock(mutex_);
    const int own = ++by_host_[peer.host];
    return std::max(++all_ - most_, peer.is_loopback() ? 0 : own - (most_ + 1) / 2);
  }

  void leave(const Address& peer) {
    const std::lock_guard lock(mutex_);
    --all_;
    if (--by_host_[peer.host] == 0) by_host_.erase(peer.host);
  }

 private:
  std::mutex mutex_;
  int most_, all_ = 0;
  std::map<std::string, int> by_host_;
};

}  // namespace

void serve_http(const Listener& listener, const HttpOptions& options,
                const std::function<void(Exchange&)>& handle) {
  Doorman doorman(options.most_connections);
  const auto run = [&](Descriptor socket, const Address& peer, bool admitted) {
    try {
      converse(std::move(socket), peer, admitted, options, handle);
    } catch (const std::exception&) {
      // Peers come and go as they like.
    }
    doorman.leave(peer);
  };
  for (;;) {
    auto [socket, peer] = listener.accept();
    try {
      if (const int excess = doorman.enter(peer); excess <= kRefusingThreads) {
        std::thread(run, std::move(socket), peer, excess <= 0).detach();
        continue;
      }
    } catch (const std::system_error& error) {
      log_warning("a connection was dropped for want of a thread: {}", error.what());
    }
    doorman.leave(peer);
  }
}

}  // namespace oncoscale::dmr::service
