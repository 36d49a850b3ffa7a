// mpirun -n 2 requests: how many requests a second rank 0 serves, while rank 1 asks as a crowd of ranks
// would.
#include <iostream>

#include "mpi/channel.hpp"
#include "mpi/session.hpp"
#include "mpi/work_queue.hpp"

namespace oncoscale::mpi {
namespace {

constexpr int kCrowd = 256, kSlides = 10'000;
constexpr std::int64_t kTiles = 100'000, kWanted = 50;
constexpr double kSeconds = 2;

void serve(const Comm& comm) {
  WorkQueue::Plan plan{.on_result = [](auto...) {}};
  for (std::int64_t item = 0; item < kSlides; ++item) plan.work.push_back({item, {{item, 0, kTiles}}});
  MainThread main;
  WorkQueue(comm, main, 1).serve(std::move(plan), [] { return false; });
}

void ask(const Comm& comm) {
  Channel channel(comm);
  const auto await = [&](Note wanted) {
    for (;;) {
      const auto message = channel.receive();
      if (message && Unpacker(message->bytes).get<Note>() == wanted) return;
    }
  };
  const Bytes request = pack(Note::ask, false, kWanted, kWanted);
  await(Note::grant);
  const Stopwatch watch;
  for (int i = 0; i < kCrowd; ++i) channel.send(0, request);
  double served = 0;
  for (; watch.seconds() < kSeconds; ++served) {
    await(Note::grant);
    channel.send(0, request);
    channel.flushed();
  }
  std::cout << served / watch.seconds() << "\n";
  channel.send(0, pack(Note::halt));
  channel.send(0, pack(Note::leave));
  await(Note::close);
  while (!channel.flushed()) {
  }
  comm.agree(nullptr);
  static_cast<void>(comm.all(true));
}

}  // namespace
}  // namespace oncoscale::mpi

int main() try {
  using namespace oncoscale::mpi;
  const Session session;
  const Comm comm = Comm::world();
  if (comm.size() != 2) oncoscale::fail("it takes two ranks");
  comm.is_root() ? serve(comm) : ask(comm);
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
