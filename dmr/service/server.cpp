#include "dmr/service/server.hpp"

#include <curl/curl.h>

#include <thread>

#include "core/log.hpp"

namespace oncoscale::dmr::service {

void serve(const ServerOptions& options) {
  const Listener listener(options.address);
  if (!options.http.tls && !listener.address().is_loopback())
    fail<UsageError>("{} can be reached from other machines, so it needs --certificate and --key",
                     listener.address().host);
  const std::string own_url = (options.http.tls ? "https://" : "http://") + listener.address().text();
  const std::string& url = options.api.public_url.empty() ? own_url : options.api.public_url;

  curl_global_init(CURL_GLOBAL_DEFAULT);
  const DataFolder folder = DataFolder::prepare(options.data);
  const Descriptor lock = folder.lock();
  Accounts accounts(folder);
  Jobs jobs(folder, options.limits);
  Watchers watchers;
  const Mailer mailer(jobs, options.mail, url);
  Scheduler scheduler(jobs, watchers, options.scheduler, [&] { mailer.wake(); });
  const bool has_users = !accounts.list().empty();
  // Threads use these from here on, so nothing may unwind this frame.
  scheduler.start();
  std::thread(&Mailer::run, &mailer).detach();

  log_info("serving {} at {}", folder.root().string(), own_url);
  if (!has_users)
    log_info("nobody can sign in yet; add the first user with: oncoscale user add NAME --data {}",
             folder.root().string());
  const Service service{options.api, accounts, jobs, watchers, scheduler};
  serve_http(listener, options.http, [&](Exchange& exchange) { route(service, exchange); });
}

}  // namespace oncoscale::dmr::service
