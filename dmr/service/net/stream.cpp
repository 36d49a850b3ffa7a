#include "dmr/service/net/stream.hpp"

#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cmath>
#include <cstring>

namespace oncoscale::dmr::service {
namespace {

constexpr double kLingerSeconds = 2;

std::string tls_error() {
  const auto code = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(code)) return errno_text(ERR_GET_REASON(code));
  const char* const reason = ERR_reason_error_string(code);
  return reason == nullptr ? "the connection was closed" : reason;
}

unsigned copy_secret(SSL* connection, unsigned char* into, unsigned most) {
  const auto& secret = *static_cast<const std::string*>(SSL_CTX_get_app_data(SSL_get_SSL_CTX(connection)));
  return static_cast<unsigned>(secret.copy(reinterpret_cast<char*>(into), most));
}

int milliseconds(double seconds) {
  return static_cast<int>(std::ceil(1000 * std::max(0.0, seconds)));
}

}  // namespace

Tls::Tls(bool is_server) : is_server_(is_server), context_(SSL_CTX_new(TLS_method()), SSL_CTX_free) {
  if (!context_) fail("cannot start TLS: {}", tls_error());
}

Tls Tls::with_certificate(const std::string& chain, const std::string& key) {
  Tls tls(true);
  SSL_CTX* const context = tls.context_.get();
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20");
  if (SSL_CTX_use_certificate_chain_file(context, chain.c_str()) != 1)
    fail("{}: it cannot be read as a PEM certificate: {}", chain, tls_error());
  if (SSL_CTX_use_PrivateKey_file(context, key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context) != 1)
    fail("{}: it cannot be read as that certificate's PEM key: {}", key, tls_error());
  return tls;
}

Tls Tls::with_secret(const std::string& secret, bool is_server) {
  Tls tls(is_server);
  SSL_CTX* const context = tls.context_.get();
  tls.secret_ = std::make_shared<std::string>(secret);
  SSL_CTX_set_app_data(context, tls.secret_.get());
  SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION);
  SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256");
  SSL_CTX_set_num_tickets(context, 0);
  if (is_server) {
    SSL_CTX_set_psk_server_callback(
        context, [](SSL* connection, const char* /*identity*/, unsigned char* key, unsigned most) {
          return copy_secret(connection, key, most);
        });
    return tls;
  }
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER,
                     nullptr);  // no certificate is trusted, so none can stand in for the secret
  SSL_CTX_set_psk_client_callback(context, [](SSL* connection, const char* /*hint*/, char* identity,
                                              unsigned longest, unsigned char* key, unsigned most) {
    OPENSSL_strlcpy(identity, "oncoscale", longest);
    return copy_secret(connection, key, most);
  });
  return tls;
}

Stream::Stream(Descriptor socket, const Tls* tls, double seconds)
    : socket_(std::move(socket)),
      tls_(tls == nullptr ? nullptr : SSL_new(tls->context_.get()), SSL_free),
      deadline_(seconds) {
  fcntl(socket_.get(), F_SETFL, O_NONBLOCK);
  if (tls == nullptr) return;
  if (!tls_ || SSL_set_fd(tls_.get(), socket_.get()) != 1) fail<NetError>("{}", tls_error());
  for (int result = 0; (result = tls->is_server_ ? SSL_accept(tls_.get()) : SSL_connect(tls_.get())) != 1;)
    await_tls(result);
}

std::size_t Stream::read_some(void* into, std::size_t most) {
  for (;;) {
    if (tls_) {
      std::size_t count = 0;
      if (SSL_read_ex(tls_.get(), into, most, &count) == 1) return count;
      await_tls(0);
      continue;
    }
    const ssize_t count = recv(socket_.get(), into, most, 0);
    if (count > 0) return count;
    if (count == 0 || errno != EAGAIN) fail<NetError>("the connection was closed");
    await(POLLIN);
  }
}

void Stream::write(std::string_view bytes) {
  while (!bytes.empty()) {
    std::size_t count = 0;
    if (tls_) {
      if (SSL_write_ex(tls_.get(), bytes.data(), bytes.size(), &count) != 1) await_tls(0);
    } else if (const ssize_t sent = send(socket_.get(), bytes.data(), bytes.size(), 0); sent >= 0) {
      count = sent;
    } else {
      if (errno != EAGAIN) fail<NetError>("the connection was closed");
      await(POLLOUT);
    }
    bytes.remove_prefix(count);
  }
}

bool Stream::wait(const Waker& waker, double seconds) {
  if (tls_ && SSL_has_pending(tls_.get()) == 1) return true;
  std::array<pollfd, 2> watched{{{socket_.get(), POLLIN, 0}, {waker.descriptor(), POLLIN, 0}}};
  poll(watched.data(), watched.size(), milliseconds(seconds));
  return !(watched[1].revents != 0 && waker.wait(0)) && watched[0].revents != 0;
}

void Stream::linger() try {
  if (tls_) SSL_shutdown(tls_.get());
  tls_.reset();
  shutdown(socket_.get(), SHUT_WR);
  limit(kLingerSeconds);
  for (std::array<char, 16'384> unread{}; clock_.seconds() < deadline_;)
    read_some(unread.data(), unread.size());
} catch (const NetError&) {
  // The peer has closed too, which is what was waited for.
}

void Stream::await(short events) {
  pollfd watched{socket_.get(), events, 0};
  if (poll(&watched, 1, milliseconds(deadline_ - clock_.seconds())) == 0)
    fail<NetError>("the connection fell silent");
}

void Stream::await_tls(int result) {
  const int cause = SSL_get_error(tls_.get(), result);
  if (cause != SSL_ERROR_WANT_READ && cause != SSL_ERROR_WANT_WRITE) fail<NetError>("{}", tls_error());
  await(cause == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT);
}

}  // namespace oncoscale::dmr::service
