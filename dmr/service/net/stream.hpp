#pragma once

#include <memory>

#include "core/timer.hpp"
#include "dmr/service/net/socket.hpp"

struct ssl_st;
struct ssl_ctx_st;

namespace oncoscale::dmr::service {

/// One side's settings. Thread-safe.
class Tls {
 public:
  /// A web server's, from PEM files.
  static Tls with_certificate(const std::string& chain, const std::string& key);
  /// TLS 1.3 with a pre-shared key: each side proves that it has the secret, and neither sends it.
  static Tls with_secret(const std::string& secret, bool is_server);

 private:
  friend class Stream;
  explicit Tls(bool is_server);

  bool is_server_;
  std::shared_ptr<std::string> secret_;
  std::shared_ptr<ssl_ctx_st> context_;
};

/// A connection that blocks its one thread, but never past a deadline. Failures are NetErrors. The process
/// must ignore SIGPIPE.
class Stream {
 public:
  /// `seconds` is the first limit, within which any handshake must end.
  Stream(Descriptor socket, const Tls* tls, double seconds);

  /// For all reads and writes from now on.
  void limit(double seconds) { deadline_ = clock_.seconds() + seconds; }
  /// At least one byte.
  std::size_t read_some(void* into, std::size_t most);
  void write(std::string_view bytes);
  /// True once there is something to read, or the peer has closed; false when woken or out of time.
  [[nodiscard]] bool wait(const Waker& waker, double seconds);
  /// Discards input for a moment, because closing with some unread would destroy a reply on its way.
  void linger();

 private:
  void await(short events);
  /// Of an OpenSSL call that has not succeeded.
  void await_tls(int result);

  Descriptor socket_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> tls_;
  Stopwatch clock_;
  double deadline_;
};

}  // namespace oncoscale::dmr::service
