#pragma once

#include "dmr/service/schedule/dispatcher.hpp"
#include "dmr/service/store/accounts.hpp"
#include "dmr/service/store/jobs.hpp"
#include "web/exchange.hpp"
#include "web/parameters.hpp"

namespace oncoscale::dmr::service {

struct ApiOptions {
  double session_seconds = 12 * 3600;
  int threads = 1;  ///< of each analysis
};

/// What the routes work on.
struct Service {
  const ApiOptions& options;
  const web::Site& site;
  Accounts& accounts;
  Jobs& jobs;
  Watchers& watchers;
  Dispatcher& dispatcher;
};

/// A request that has been authenticated. A route under /samples/ID or its like is called only once `job` has
/// been found among the user's own.
struct ApiRequest : Service {
  web::HttpExchange& exchange;
  std::string token;
  User user;
  std::string kind;
  io::Json job;
  std::string last_part;  ///< of the path

  [[nodiscard]] web::Parameters query() const { return web::Parameters::from_query(exchange.query); }
  [[nodiscard]] web::Parameters body() const;
  void reply(const io::Json& json, int status = 200, const web::Headers& headers = {}) const {
    exchange.reply(status, io::json_text(json), headers);
  }
  /// Adds a running job's progress.
  [[nodiscard]] io::Json with_progress(io::Json each) const;
};

/// Answers any request: the pages, or a route under /api/v1.
void route(const Service& service, web::HttpExchange& exchange);

constexpr std::string_view kCookie = "oncoscale_session=";

void sign_in(ApiRequest& request);
void make_token(ApiRequest& request);
void show_session(ApiRequest& request);
void sign_out(ApiRequest& request);
void change_password(ApiRequest& request);

void upload(ApiRequest& request);
void submit_analysis(ApiRequest& request);

void list_jobs(ApiRequest& request);
void show_job(ApiRequest& request);
void relabel_job(ApiRequest& request);
void cancel_job(ApiRequest& request);
void delete_job(ApiRequest& request);
void show_status(ApiRequest& request);
void send_events(ApiRequest& request);

void send_upload(ApiRequest& request);
void send_result(ApiRequest& request);
void list_regions(ApiRequest& request);
void send_signal(ApiRequest& request);

}  // namespace oncoscale::dmr::service
