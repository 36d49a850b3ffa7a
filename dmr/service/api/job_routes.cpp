// The routes that follow jobs, and end them.
#include "core/timer.hpp"
#include "dmr/service/api/routes.hpp"
#include "web/refusal.hpp"

namespace oncoscale::dmr::service {
namespace {

constexpr double kLongestWaitSeconds = 60;

bool has_ended(const io::Json& job) {
  return job["state"] != "uploading" && job["state"] != "queued" && job["state"] != "running";
}

void withdraw(ApiRequest& request) {
  request.dispatcher.withdraw(request.user.id, request.job["id"]);
  request.watchers.notify(request.user.id, request.job["id"]);
  request.reply(request.jobs.find_any(request.user.id, request.job["id"]));
}

}  // namespace

io::Json ApiRequest::with_progress(io::Json each) const {
  if (each["state"] == "running") each["progress"] = dispatcher.progress_of(each["id"]);
  return each;
}

void list_jobs(ApiRequest& request) {
  const web::Parameters given = request.query();
  const std::int64_t before = given.whole("before", 1).value_or(std::numeric_limits<std::int64_t>::max());
  const std::int64_t limit = given.whole("limit", 1, 1000).value_or(100);
  given.finish();
  io::Json jobs = request.jobs.list(request.user.id, request.kind, before, limit);
  for (io::Json& job : jobs) job = request.with_progress(std::move(job));
  request.reply(jobs);
}

void show_job(ApiRequest& request) {
  const web::Parameters given = request.query();
  const double seconds = given.number("wait", 0, kLongestWaitSeconds).value_or(0);
  given.finish();
  const std::int64_t id = request.job["id"];
  if (seconds > 0 && !has_ended(request.job)) {
    const Watchers::Watch watch(request.watchers, request.user.id, id);
    const Stopwatch clock;
    do {
      request.job = request.jobs.find(request.user.id, request.kind, id);
    } while (!has_ended(request.job) && watch.waker.wait(seconds - clock.seconds(), request.exchange.stop));
  }
  if (request.kind == "sample") request.job["contigs"] = request.jobs.contigs_of(id);
  request.reply(request.with_progress(request.job));
}

void cancel_job(ApiRequest& request) {
  request.jobs.cancel(request.job["id"]);
  withdraw(request);
}

void delete_job(ApiRequest& request) {
  request.jobs.remove(request.job["id"]);
  withdraw(request);
}

void show_status(ApiRequest& request) {
  request.reply(request.dispatcher.status());
}

void send_events(ApiRequest& request) {
  if (!request.exchange.wants_websocket) web::refuse(426, "this route is a WebSocket");
  Watchers::Watch watch(request.watchers, request.user.id);
  request.exchange.broadcast(watch.waker, [&] {
    request.accounts.user_of(request.token);  // the session may have ended
    io::Json jobs = io::Json::array();
    for (const std::int64_t id : watch.take_changed()) {
      if (id > 0) jobs.push_back(request.with_progress(request.jobs.find_any(request.user.id, id)));
    }
    return io::json_text({{"jobs", jobs},
                          {"bytes", request.jobs.bytes_of(request.user.id)},
                          {"status", request.dispatcher.status()}});
  });
}

}  // namespace oncoscale::dmr::service
