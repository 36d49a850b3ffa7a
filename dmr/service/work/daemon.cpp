#include "dmr/service/work/daemon.hpp"

#include <malloc.h>
#include <sys/resource.h>

#include <thread>

#include "core/log.hpp"

namespace oncoscale::dmr::service {
namespace {

constexpr double kReportSeconds = 0.25, kDaemonIdleSeconds = 3600, kHandshakeSeconds = 3;
constexpr int kBatchNiceness = 5;

}  // namespace

Daemon::Daemon(Workshop workshop, Device device)
    : workshop_(std::move(workshop)),
      device_(std::move(device)),
      tls_(Tls::with_secret(workshop_.data.secret(), true)) {}

void Daemon::attend(Descriptor socket, double handshake_seconds) const {
  Channel channel(std::move(socket), tls_, handshake_seconds);
  try {
    channel.send({{"protocol", Channel::kProtocol}, {"device", device_.name}, {"memory", device_.memory}});
    for (;;) {
      if (!channel.wait(waker_, kDaemonIdleSeconds)) continue;
      // A cancellation may come after its order has ended.
      if (const io::Json order = channel.receive().head; !order.contains("cancel")) obey(channel, order);
    }
  } catch (const NetError&) {
    return;  // the scheduler has gone
  }
}

void Daemon::listen(const Listener& listener) const {
  for (;;) {
    auto [socket, peer] = listener.accept();
    try {
      attend(std::move(socket), kHandshakeSeconds);
      log_info("the scheduler has gone; waiting for it");
    } catch (const std::exception& error) {
      log_warning("refused {}, which did not prove that it has the secret: {}", peer.host, error.what());
    }
  }
}

void Daemon::obey(Channel& channel, const io::Json& order) const {
  const bool is_batch = order.at("kind") != "view";
  Progress progress;
  channel.send(progress.message());
  Channel::Message answer;
  std::atomic<bool> done = false;
  std::jthread worker([&](const std::stop_token& token) {
    const std::stop_callback on_lost_scheduler(token, [&] { progress.cancel(); });
    // Linux keeps this for each thread, so views get the processor first.
    if (is_batch) setpriority(PRIO_PROCESS, gettid(), getpriority(PRIO_PROCESS, 0) + kBatchNiceness);
    answer = carry_out(workshop_, order, progress);
    done = true;
    waker_.wake();
  });
  for (;;) {
    if (channel.wait(waker_, kReportSeconds) &&
        channel.receive().head.value("cancel", io::Json()) == order.at("id"))
      progress.cancel();
    if (done) break;
    channel.send(progress.message());
  }
  channel.send(answer.head, answer.body);
  // The scheduler counts a job's memory as free once it has ended.
  if (is_batch) malloc_trim(0);
}

}  // namespace oncoscale::dmr::service
