#include <algorithm>
#include <utility>

#include "mpi/stop.hpp"
#include "training/downpour/protocol.hpp"
#include "training/loader.hpp"

namespace oncoscale::training::downpour {

namespace {

using mpi::Request;

/// A worker's dealings with one server. Without a table, values go straight from and to their places.
class Link {
 public:
  Link(const Rank& rank, int server, int64_t version)
      : rank_(rank), server_(server), slice_(rank, server), reply_{version} {}

  /// `rows` has those of the gradient, and then those that are wanted.
  void start(Push push, std::span<const std::int32_t> rows, std::vector<float>& gradient,
             std::vector<float>& parameters, std::vector<Request>& requests) {
    push_ = push;
    push_.version = reply_.version;
    std::span<const float> sent = slice_.of(gradient);
    std::span<float> received = slice_.of(parameters);
    if (rank_.task.initial().row_width > 0) {
      slice_.touched(rank_, rows.first(push.rows)).gather(sent, sent_);
      wanted_ = slice_.touched(rank_, rows.last(push.wanted_rows));
      received_.resize(wanted_->size());
      sent = sent_;
      received = received_;
    }
    narrow_.resize(rank_.plan.options.bf16_gradients ? sent.size() : 0);
    if (!narrow_.empty())
      std::ranges::transform(sent, narrow_.begin(), [](float value) { return nn::to_bf16(value); });

    const mpi::Comm& comm = rank_.comm;
    requests.push_back(Request::receive(comm, server_, kHeaderTag, bytes_of(reply_)));
    requests.push_back(Request::receive(comm, server_, kValuesTag, std::as_writable_bytes(received)));
    requests.push_back(Request::send(comm, server_, kHeaderTag, bytes_of(push_)));
    requests.push_back(Request::send(comm, server_, kRowsTag, std::as_bytes(rows)));
    requests.push_back(
        Request::send(comm, server_, kValuesTag,
                      narrow_.empty() ? std::as_bytes(sent) : std::as_bytes(std::span(narrow_))));
  }

  void finish(std::vector<float>& parameters) const {
    if (wanted_) wanted_->scatter(received_, slice_.of(parameters));
  }

  [[nodiscard]] bool says_stop() const { return reply_.stop; }

 private:
  const Rank& rank_;
  int server_;
  Slice slice_;
  Push push_;
  Reply reply_;
  std::optional<Touched> wanted_;
  std::vector<float> sent_, received_;
  std::vector<nn::Bf16> narrow_;
};

}  // namespace

void work(Rank& rank, Stepper& stepper, Snapshot start) {
  const Plan& plan = rank.plan;
  const int64_t worker = rank.comm.rank() - plan.servers;
  Loader loader(rank.task, {start.at.drawn + worker * plan.batch, plan.batch, plan.workers * plan.batch},
                plan.options.seed, rank.readers, rank.threads, rank.times);
  std::vector<float> parameters = std::exchange(start.weights, {}).parameters;
  std::vector<float> gradient(parameters.size());
  std::vector<Link> links;
  for (int server = 0; server < plan.servers; ++server) links.emplace_back(rank, server, start.at.steps);
  std::vector<Request> requests;

  for (Minibatch batch = loader.next(); !links[0].says_stop();) {
    Push push{.rows = std::ssize(batch.text.rows)};
    {
      const StageTimer timer(rank.times, "learn");
      push.loss = stepper.step(parameters, batch, gradient, {});
    }
    rank.samples_computed += plan.batch;
    std::vector<std::int32_t> rows = std::exchange(batch, loader.next()).text.rows;
    rows.insert(rows.end(), batch.text.rows.begin(), batch.text.rows.end());
    push.wanted_rows = std::ssize(batch.text.rows);
    push.wants_stop = mpi::stop_requested();

    const StageTimer timer(rank.times, "exchange");
    requests.clear();
    for (Link& link : links) link.start(push, rows, gradient, parameters, requests);
    mpi::wait_for(requests);
    for (const Link& link : links) link.finish(parameters);
  }

  Push farewell{.leaves = true};
  for (int server = 0; server < plan.servers; ++server)
    requests.push_back(Request::send(rank.comm, server, kHeaderTag, bytes_of(farewell)));
  mpi::wait_for(requests);
}

}  // namespace oncoscale::training::downpour
