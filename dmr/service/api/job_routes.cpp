// The routes that follow jobs, and end them.
#include "dmr/service/api/call.hpp"
#include "dmr/service/refusal.hpp"

namespace oncoscale::dmr::service {
namespace {

constexpr double kLongestWaitSeconds = 60;

bool has_ended(const io::Json& job) {
  return job["state"] != "uploading" && job["state"] != "queued" && job["state"] != "running";
}

void withdraw(Call& call) {
  call.scheduler.withdraw(call.user.id, call.job["id"]);
  call.watchers.notify(call.user.id, call.job["id"]);
  call.reply(call.jobs.news_of(call.user.id, call.job["id"]));
}

}  // namespace

io::Json Call::with_progress(io::Json each) const {
  if (each["state"] == "running") each["progress"] = scheduler.progress_of(each["id"]);
  return each;
}

void list_jobs(Call& call) {
  const Parameters given = call.query();
  const std::int64_t before = given.whole("before", 1).value_or(std::numeric_limits<std::int64_t>::max());
  const std::int64_t limit = given.whole("limit", 1, 1000).value_or(100);
  given.finish();
  io::Json jobs = call.jobs.list(call.user.id, call.kind, before, limit);
  for (io::Json& job : jobs) job = call.with_progress(std::move(job));
  call.reply(jobs);
}

void show_job(Call& call) {
  const Parameters given = call.query();
  const double seconds = given.number("wait", 0, kLongestWaitSeconds).value_or(0);
  given.finish();
  const std::int64_t id = call.job["id"];
  if (seconds > 0 && !has_ended(call.job)) {
    const Watchers::Watch watch(call.watchers, call.user.id, id);
    const Stopwatch clock;
    do {
      call.job = call.jobs.find(call.user.id, call.kind, id);
    } while (!has_ended(call.job) && watch.waker.wait(std::max(0.0, seconds - clock.seconds())));
  }
  if (call.kind == "sample") call.job["contigs"] = call.jobs.contigs_of(id);
  call.reply(call.with_progress(call.job));
}

void cancel_job(Call& call) {
  call.jobs.cancel(call.job["id"]);
  withdraw(call);
}

void delete_job(Call& call) {
  call.jobs.remove(call.job["id"]);
  withdraw(call);
}

void show_status(Call& call) {
  call.reply(call.scheduler.status());
}

void send_events(Call& call) {
  if (!call.exchange.wants_websocket) refuse(426, "this route is a WebSocket");
  Watchers::Watch watch(call.watchers, call.user.id);
  call.exchange.broadcast(watch.waker, [&] {
    call.accounts.user_of(call.token);  // the session may have ended
    io::Json jobs = io::Json::array();
    for (const std::int64_t id : watch.take_changed()) {
      if (id > 0) jobs.push_back(call.with_progress(call.jobs.news_of(call.user.id, id)));
    }
    return io::json_text(
        {{"jobs", jobs}, {"bytes", call.jobs.bytes_of(call.user.id)}, {"status", call.scheduler.status()}});
  });
}

}  // namespace oncoscale::dmr::service
