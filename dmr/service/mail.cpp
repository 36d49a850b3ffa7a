#include "dmr/service/mail.hpp"

#include <curl/curl.h>
#include <fmt/chrono.h>

#include <thread>

#include "core/log.hpp"

namespace oncoscale::dmr::service {
namespace {

constexpr std::chrono::seconds kRetryPause{60};
constexpr double kMailIdleSeconds = 3600;
constexpr long kSendingSeconds = 30;

std::size_t read_message(char* into, std::size_t size, std::size_t count, void* source) {
  auto& rest = *static_cast<std::string_view*>(source);
  const std::size_t taken = rest.copy(into, size * count);
  rest.remove_prefix(taken);
  return taken;
}

}  // namespace

void Mailer::run() const {
  for (;;) {
    bool all_sent = true;
    const auto attempt = [&](const auto& step) {
      try {
        step();
        return true;
      } catch (const std::exception& error) {
        log_warning("mail: {}", error.what());
        return all_sent = false;
      }
    };
    attempt([&] {
      for (const io::Json& job : jobs_.unmailed())
        jobs_.tried_mail(job["id"],
                         options_.server.empty() || job["email"].is_null() || attempt([&] { send(job); }));
    });
    if (all_sent) {
      std::ignore = waker_.wait(kMailIdleSeconds);
    } else {
      std::this_thread::sleep_for(kRetryPause);
    }
  }
}

void Mailer::send(const io::Json& job) const {
  const std::string to = job["email"];
  const std::string message = fmt::format(
      "Date: {0:%a, %d %b %Y %H:%M:%S} +0000\r\nFrom: Oncoscale <{1}>\r\nTo: <{2}>\r\nSubject: Analysis {3} "
      "{4}\r\n"
      "Auto-Submitted: auto-generated\r\n\r\nYour analysis {3} {4}.\r\n\r\n{5}/#/analyses/{3}\r\n",
      fmt::gmtime(std::time(nullptr)), options_.from, to, job["id"].get<std::int64_t>(),
      job["state"] == "done" ? "is done" : "has failed", service_url_);
  std::string_view rest = message;
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> recipients(
      curl_slist_append(nullptr, to.c_str()), curl_slist_free_all);
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl(curl_easy_init(), curl_easy_cleanup);
  const auto check = [&](CURLcode code) {
    if (code != CURLE_OK)
      fail("cannot tell {} of analysis {}: {}", to, job["id"].get<std::int64_t>(), curl_easy_strerror(code));
  };
  const auto set = [&](CURLoption option, auto value) { check(curl_easy_setopt(curl.get(), option, value)); };
  set(CURLOPT_URL, options_.server.c_str());
  set(CURLOPT_PROTOCOLS_STR, "smtp,smtps");
  set(CURLOPT_PROXY, "");
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_TIMEOUT, kSendingSeconds);
  // A password is never sent in the clear.
  set(CURLOPT_USE_SSL, static_cast<long>(options_.user.empty() ? CURLUSESSL_TRY : CURLUSESSL_ALL));
  if (!options_.user.empty()) {
    set(CURLOPT_USERNAME, options_.user.c_str());
    set(CURLOPT_PASSWORD, options_.password.c_str());
  }
  set(CURLOPT_MAIL_FROM, options_.from.c_str());
  set(CURLOPT_MAIL_RCPT, recipients.get());
  set(CURLOPT_UPLOAD, 1L);
  set(CURLOPT_READFUNCTION, read_message);
  set(CURLOPT_READDATA, &rest);
  check(curl_easy_perform(curl.get()));
}

}  // namespace oncoscale::dmr::service
