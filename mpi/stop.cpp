#include "mpi/stop.hpp"

#include <atomic>
#include <csignal>
#include <limits>

#include "core/timer.hpp"

namespace oncoscale::mpi {
namespace {

std::atomic<bool> signalled = false;
std::atomic<double> deadline_s = std::numeric_limits<double>::infinity();

}  // namespace

void catch_stop_signals() {
  struct sigaction action {};
  action.sa_handler = [](int) { signalled = true; };
  action.sa_flags = SA_RESTART;
  sigaction(SIGUSR1, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  action.sa_flags |= static_cast<int>(SA_RESETHAND);  // a second Ctrl-C ends the process at once
  sigaction(SIGINT, &action, nullptr);
  // Past a file size limit, write() should fail as it does on a full disk, not kill the process.
  std::signal(SIGXFSZ, SIG_IGN);
}

void stop_after(double seconds) {
  deadline_s = seconds;
}

bool stop_requested() {
  return signalled || seconds_since_start() >= deadline_s;
}

}  // namespace oncoscale::mpi
