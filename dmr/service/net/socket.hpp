#pragma once

#include <unistd.h>

#include <string>
#include <utility>

#include "core/error.hpp"

namespace oncoscale::dmr::service {

/// A connection broke, timed out or was refused.
class NetError : public Error {
 public:
  using Error::Error;
};

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) ::close(number_);
  }

  [[nodiscard]] int get() const { return number_; }

 private:
  int number_;
};

/// Ends another thread's wait, or else its next one.
class Waker {
 public:
  Waker();

  void wake() const;
  /// False if the time ran out.
  [[nodiscard]] bool wait(double seconds) const;
  [[nodiscard]] int descriptor() const { return event_.get(); }

 private:
  Descriptor event_;
};

struct Address {
  std::string host = "127.0.0.1";
  int port = 0;

  /// From HOST:PORT or [IPV6]:PORT.
  static Address parse(std::string_view text);
  [[nodiscard]] std::string text() const;
  /// Of a numeric host.
  [[nodiscard]] bool is_loopback() const;
};

class Listener {
 public:
  /// Port 0 takes any that is free.
  explicit Listener(const Address& address);

  /// Numeric, with the port that was taken.
  [[nodiscard]] const Address& address() const { return address_; }
  /// Waits for a connection, and gives it with its peer.
  [[nodiscard]] std::pair<Descriptor, Address> accept() const;

 private:
  Descriptor socket_;
  Address address_;
};

Descriptor connect_to(const Address& address);

}  // namespace oncoscale::dmr::service
