#pragma once

#include <sys/types.h>

#include <vector>

#include "dmr/service/net/socket.hpp"

namespace oncoscale::dmr::service {

/// This program again, in a process that has one end of a loopback connection as its standard input. It is
/// killed with this object.
class Child {
 public:
  explicit Child(std::vector<std::string> arguments);
  ~Child() { end(); }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  Descriptor take_socket() { return std::move(socket_); }
  [[nodiscard]] pid_t id() const { return id_; }
  /// Kills it unless it has died, and says how it went: "exited with code 1", say.
  std::string end();

 private:
  Descriptor socket_;
  pid_t id_ = 0;
};

}  // namespace oncoscale::dmr::service
