#include "dmr/service/net/socket.hpp"

#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <array>
#include <cmath>
#include <memory>
#include <thread>

#include "core/text.hpp"

namespace oncoscale::dmr::service {
namespace {

constexpr timeval kConnectTime{5, 0};

/// The first of a host's sockets for which use(socket, address) is true.
template <class Use>
Descriptor open_socket(const Address& address, const char* purpose, Use use) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int code =
          getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &first);
      code != 0)
    fail<NetError>("cannot {} {}: {}", purpose, address.text(), gai_strerror(code));
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(first, freeaddrinfo);
  int code = 0;
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next) {
    Descriptor opened(socket(each->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    // Accepted sockets inherit these. Keepalive notices within a minute that a peer's host has gone.
    for (const auto& [level, name, value] : {std::array<int, 3>{SOL_SOCKET, SO_REUSEADDR, 1},
                                             {SOL_SOCKET, SO_KEEPALIVE, 1},
                                             {IPPROTO_TCP, TCP_NODELAY, 1},
                                             {IPPROTO_TCP, TCP_KEEPIDLE, 30},
                                             {IPPROTO_TCP, TCP_KEEPINTVL, 3}})
      setsockopt(opened.get(), level, name, &value, sizeof value);
    if (use(opened.get(), *each)) return opened;
    code = errno;
  }
  fail<NetError>("cannot {} {}: {}", purpose, address.text(), errno_text(code));
}

/// `get` is getsockname or getpeername.
template <class Get>
Address address_of(const Descriptor& socket, Get get) {
  sockaddr_storage raw{};
  socklen_t size = sizeof raw;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (get(socket.get(), reinterpret_cast<sockaddr*>(&raw), &size) != 0 ||
      getnameinfo(reinterpret_cast<sockaddr*>(&raw), size, host.data(), host.size(), port.data(), port.size(),
                  NI_NUMERICHOST | NI_NUMERICSERV) != 0)
    return {"", 0};
  return {host.data(), std::stoi(port.data())};
}

}  // namespace

Waker::Waker() : event_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (event_.get() < 0) fail("cannot make an event: {}", errno_text(errno));
}

void Waker::wake() const {
  eventfd_write(event_.get(), 1);
}

bool Waker::wait(double seconds) const {
  pollfd watched{event_.get(), POLLIN, 0};
  poll(&watched, 1, static_cast<int>(std::ceil(1000 * std::max(0.0, seconds))));
  eventfd_t count = 0;
  return eventfd_read(event_.get(), &count) == 0;
}

Address Address::parse(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  const double port =
      colon == std::string_view::npos ? -1 : parse_number(text.substr(colon + 1)).value_or(-1);
  if (colon == 0 || port < 0 || port > 65'535 || port != std::floor(port))
    fail<UsageError>("'{}' is not an address such as node1:7001", printable(text));
  const bool in_brackets = text[0] == '[' && text[colon - 1] == ']';
  return {std::string(in_brackets ? text.substr(1, colon - 2) : text.substr(0, colon)),
          static_cast<int>(port)};
}

std::string Address::text() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

bool Address::is_loopback() const {
  return host == "::1" || host.starts_with("127.");
}

Listener::Listener(const Address& address)
    : socket_(open_socket(address, "listen on",
                          [](int socket, const addrinfo& at) {
                            return bind(socket, at.ai_addr, at.ai_addrlen) == 0 &&
                                   listen(socket, SOMAXCONN) == 0;
                          })),
      address_(address_of(socket_, getsockname)) {}

std::pair<Descriptor, Address> Listener::accept() const {
  for (;;) {
    Descriptor accepted(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (accepted.get() >= 0) {
      Address peer = address_of(accepted, getpeername);
      return {std::move(accepted), std::move(peer)};
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));  // such as until a descriptor is free
  }
}

Descriptor connect_to(const Address& address) {
  return open_socket(address, "reach", [](int socket, const addrinfo& at) {
    setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &kConnectTime, sizeof kConnectTime);
    return connect(socket, at.ai_addr, at.ai_addrlen) == 0;
  });
}

}  // namespace oncoscale::dmr::service
