#pragma once

#include "dmr/service/net/http.hpp"
#include "dmr/service/parameters.hpp"
#include "dmr/service/schedule/scheduler.hpp"
#include "dmr/service/store/accounts.hpp"

namespace oncoscale::dmr::service {

struct ApiOptions {
  bool has_tls = false;
  std::string public_url;  ///< scheme and host, as browsers see them through a proxy; or empty
  double session_seconds = 12 * 3600;
  int threads = 1;  ///< of each analysis
};

/// What the routes work on.
struct Service {
  const ApiOptions& options;
  Accounts& accounts;
  Jobs& jobs;
  Watchers& watchers;
  Scheduler& scheduler;
};

/// A request that has passed the gate. A route under /samples/ID or its like is called only once `job` has
/// been found among the user's own.
struct Call : Service {
  Exchange& exchange;
  std::string token;
  User user;
  std::string kind;
  io::Json job;
  std::string last_part;  ///< of the path

  [[nodiscard]] Parameters query() const { return Parameters::from_query(exchange.query); }
  [[nodiscard]] Parameters body() const;
  void reply(const io::Json& json, int status = 200, const Headers& headers = {}) const {
    exchange.reply(status, io::json_text(json), headers);
  }
  /// Adds a running job's progress.
  [[nodiscard]] io::Json with_progress(io::Json each) const;
};

/// Answers any request: the pages, or a route under /api/v1.
void route(const Service& service, Exchange& exchange);
/// False if the path is not a page's.
bool send_page(Exchange& exchange);

constexpr std::string_view kCookie = "oncoscale_session=";

void sign_in(Call& call);
void make_token(Call& call);
void show_session(Call& call);
void sign_out(Call& call);
void change_password(Call& call);

void upload(Call& call);
void submit_analysis(Call& call);

void list_jobs(Call& call);
void show_job(Call& call);
void relabel_job(Call& call);
void cancel_job(Call& call);
void delete_job(Call& call);
void show_status(Call& call);
void send_events(Call& call);

void send_upload(Call& call);
void send_result(Call& call);
void list_regions(Call& call);
void send_signal(Call& call);

}  // namespace oncoscale::dmr::service
