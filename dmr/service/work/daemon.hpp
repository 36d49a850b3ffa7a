#pragma once

#include "dmr/service/schedule/pool.hpp"
#include "dmr/service/work/work.hpp"

namespace oncoscale::dmr::service {

/// Does one order at a time for the one scheduler that proves it has the data folder's secret.
class Daemon {
 public:
  Daemon(Workshop workshop, Device device);

  /// Until the connection ends, which also ends the order in hand.
  void attend(Descriptor socket, double handshake_seconds) const;
  /// Attends each scheduler in turn.
  [[noreturn]] void listen(const Listener& listener) const;

 private:
  void obey(Channel& channel, const io::Json& order) const;

  Workshop workshop_;
  Device device_;
  Tls tls_;
  Waker waker_;
};

}  // namespace oncoscale::dmr::service
