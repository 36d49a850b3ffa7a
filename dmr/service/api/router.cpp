// The gate, which every request passes, and the table of routes.
#include <charconv>
#include <regex>

#include "core/text.hpp"
#include "dmr/service/api/call.hpp"
#include "dmr/service/refusal.hpp"

namespace oncoscale::dmr::service {
namespace {

constexpr std::string_view kPrefix = "/api/v1/";
constexpr std::int64_t kBodyBytes = 64 << 10;

/// In a pattern, KIND is any of the three collections, UPLOADS is samples or annotations, and NAME is
/// anything.
struct Route {
  std::string_view method, pattern;
  void (*answer)(Call&);
  bool needs_user = true;
};

constexpr std::array kRoutes{Route{"POST", "session", sign_in, false},
                             Route{"POST", "tokens", make_token, false},
                             Route{"GET", "session", show_session},
                             Route{"DELETE", "session", sign_out},
                             Route{"POST", "password", change_password},
                             Route{"GET", "status", show_status},
                             Route{"GET", "events", send_events},
                             Route{"GET", "signal", send_signal},
                             Route{"POST", "UPLOADS", upload},
                             Route{"POST", "analyses", submit_analysis},
                             Route{"GET", "KIND", list_jobs},
                             Route{"GET", "KIND/ID", show_job},
                             Route{"PATCH", "KIND/ID", relabel_job},
                             Route{"DELETE", "KIND/ID", delete_job},
                             Route{"POST", "KIND/ID/cancel", cancel_job},
                             Route{"GET", "UPLOADS/ID/file", send_upload},
                             Route{"GET", "analyses/ID/regions", list_regions},
                             Route{"GET", "analyses/ID/files/NAME", send_result}};

std::string kind_of(std::string_view collection) {
  return collection == "samples"       ? "sample"
         : collection == "annotations" ? "annotation"
         : collection == "analyses"    ? "analysis"
                                       : "";
}

/// 0 if it is not one.
std::int64_t id_of(std::string_view text) {
  std::int64_t id = 0;
  return std::from_chars(text.begin(), text.end(), id).ptr == text.end() ? id : 0;
}

bool matches(std::string_view pattern, const std::vector<std::string_view>& parts) {
  return std::ranges::equal(split(pattern, '/'), parts, [](std::string_view wanted, std::string_view part) {
    if (wanted == "KIND") return !kind_of(part).empty();
    if (wanted == "UPLOADS") return part == "samples" || part == "annotations";
    return wanted == "ID" ? id_of(part) > 0 : wanted == "NAME" || wanted == part;
  });
}

/// Without TLS, a page from elsewhere could point its own name at this machine, and so pass for one of ours.
void check_host(const ApiOptions& options, const std::string& host) {
  static const std::regex kLoopback(R"((localhost|127(\.\d{1,3}){3}|\[::1\])(:\d{1,5})?)");
  if (options.has_tls || options.public_url.ends_with("://" + host) ||
      (host.size() < 32 && std::regex_match(host, kLoopback)))
    return;
  refuse(421, "the service is not known by the name '{}'; behind a proxy, it needs --public-url",
         printable(host.substr(0, 100)));
}

std::string cookie_of(const Exchange& exchange) {
  const std::string cookies = exchange.header("Cookie");
  for (const std::string_view cookie : split(cookies, ';')) {
    if (trim(cookie).starts_with(kCookie)) return std::string(trim(cookie).substr(kCookie.size()));
  }
  return "";
}

/// A browser adds its cookie to any page's request, but it also says whose page that is.
void check_origin(const ApiOptions& options, const Exchange& exchange, bool is_needed) {
  const std::string origin = to_lower(exchange.header("Origin"));
  if (origin.empty() ? !is_needed
                     : origin == options.public_url || origin == (options.has_tls ? "https://" : "http://") +
                                                                     to_lower(exchange.header("Host")))
    return;
  refuse(
      403,
      "this request's Origin is not the service's own page; a script should use a token from /api/v1/tokens");
}

void admit(Call& call, const Route& chosen) {
  const std::string authorization = call.exchange.header("Authorization");
  const bool is_bearer = to_lower(authorization).starts_with("bearer ");
  call.token =
      is_bearer ? std::string(trim(std::string_view(authorization).substr(7))) : cookie_of(call.exchange);
  if (chosen.needs_user) call.user = call.accounts.user_of(call.token);
  if (chosen.method != "GET" || call.exchange.wants_websocket)
    check_origin(call.options, call.exchange, !is_bearer && chosen.answer != make_token);
}

}  // namespace

Parameters Call::body() const {
  if (exchange.length > kBodyBytes) refuse(413, "a JSON body may have {}", bytes_text(kBodyBytes));
  std::string text;
  exchange.read_body([&](std::string_view piece) { text += piece; });
  return Parameters::from_body(text);
}

void route(const Service& service, Exchange& exchange) {
  check_host(service.options, to_lower(exchange.header("Host")));
  if (send_page(exchange)) return;
  if (!exchange.path.starts_with(kPrefix)) refuse(404, "there is no such page");
  const std::vector<std::string_view> parts =
      split(std::string_view(exchange.path).substr(kPrefix.size()), '/');
  std::vector<std::string> allowed;
  for (const Route& each : kRoutes) {
    if (!matches(each.pattern, parts)) continue;
    allowed.emplace_back(each.method);
    if (each.method != exchange.method) continue;
    Call call{service, exchange};
    admit(call, each);
    call.kind = kind_of(parts[0]);
    call.last_part = parts.back();
    if (parts.size() > 1) call.job = call.jobs.find(call.user.id, call.kind, id_of(parts[1]));
    return each.answer(call);
  }
  if (allowed.empty()) refuse(404, "there is no such route");
  exchange.reply(405, io::json_text({{"error", "this route takes " + join(allowed, ", ")}}),
                 {{"Allow", join(allowed, ", ")}});
}

}  // namespace oncoscale::dmr::service
