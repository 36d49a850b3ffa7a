#include <algorithm>
#include <utility>

#include "mpi/stop.hpp"
#include "training/downpour/protocol.hpp"
#include "training/loader.hpp"

namespace oncoscale::training::downpour {

void work(Rank& rank, Stepper& stepper, Snapshot start) {
  using mpi::Request;
  const Plan& plan = rank.plan;
  const int64_t worker = rank.comm.rank() - plan.servers;
  Loader loader(rank.task, {start.at.drawn + worker * plan.batch, plan.batch, plan.workers * plan.batch},
                plan.options.seed, rank.readers, rank.threads, rank.times);
  std::vector<float> parameters = std::exchange(start.weights, {}).parameters;
  std::vector<float> gradient(parameters.size());
  std::vector<nn::Bf16> narrow(plan.options.bf16_gradients ? gradient.size() : 0);
  std::vector<Push> pushes(plan.servers);
  std::vector<Reply> replies(plan.servers, {start.at.steps});
  std::vector<Request> requests;

  while (!replies[0].stop) {
    const Minibatch batch = loader.next();
    double loss = 0;
    {
      const StageTimer timer(rank.times, "learn");
      loss = stepper.step(parameters, batch, gradient, {});
    }
    rank.samples_computed += plan.batch;

    const StageTimer timer(rank.times, "exchange");
    if (!narrow.empty())
      std::ranges::transform(gradient, narrow.begin(), [](float value) { return nn::to_bf16(value); });
    requests.clear();
    for (int server = 0; server < plan.servers; ++server) {
      const Slice slice(rank, server);
      pushes[server] = {replies[server].version, loss, mpi::stop_requested()};
      requests.push_back(Request::receive(rank.comm, server, kHeaderTag, bytes_of(replies[server])));
      requests.push_back(
          Request::receive(rank.comm, server, kValuesTag, std::as_writable_bytes(slice.of(parameters))));
      requests.push_back(Request::send(rank.comm, server, kHeaderTag, bytes_of(pushes[server])));
      requests.push_back(Request::send(
          rank.comm, server, kValuesTag,
          narrow.empty() ? std::as_bytes(slice.of(gradient)) : std::as_bytes(slice.of(narrow))));
    }
    mpi::wait_for(requests);
  }

  Push farewell{.leaves = true};
  for (int server = 0; server < plan.servers; ++server)
    requests.push_back(Request::send(rank.comm, server, kHeaderTag, bytes_of(farewell)));
  mpi::wait_for(requests);
}

}  // namespace oncoscale::training::downpour
