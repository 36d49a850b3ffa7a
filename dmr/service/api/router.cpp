// The table of routes, and the checks that come before each.
#include <charconv>

#include "core/text.hpp"
#include "dmr/service/api/routes.hpp"
#include "web/pages.hpp"
#include "web/refusal.hpp"

namespace oncoscale::embedded {
const web::Pages& service_pages();
}  // namespace oncoscale::embedded

namespace oncoscale::dmr::service {
namespace {

constexpr std::string_view kPrefix = "/api/v1/";
constexpr std::int64_t kBodyBytes = 64 << 10;

/// In a pattern, KIND is any of the three collections, UPLOADS is samples or annotations, and NAME is
/// anything.
struct Route {
  std::string_view method, pattern;
  void (*answer)(ApiRequest&);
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

std::string cookie_of(const web::HttpExchange& exchange) {
  const std::string cookies = exchange.header("Cookie");
  for (const std::string_view cookie : split(cookies, ';')) {
    if (trim(cookie).starts_with(kCookie)) return std::string(trim(cookie).substr(kCookie.size()));
  }
  return "";
}

void check_origin(web::Origin origin, bool is_needed) {
  if (origin == web::Origin::own || (origin == web::Origin::unstated && !is_needed)) return;
  web::refuse(
      403,
      "this request's Origin is not the service's own page; a script should use a token from /api/v1/tokens");
}

void authenticate(ApiRequest& request, const Route& chosen) {
  const std::string authorization = request.exchange.header("Authorization");
  const bool is_bearer = to_lower(authorization).starts_with("bearer ");
  request.token =
      is_bearer ? std::string(trim(std::string_view(authorization).substr(7))) : cookie_of(request.exchange);
  if (chosen.needs_user) request.user = request.accounts.user_of(request.token);
  if (chosen.method != "GET" || request.exchange.wants_websocket)
    check_origin(request.exchange.origin, !is_bearer && chosen.answer != make_token);
}

}  // namespace

web::Parameters ApiRequest::body() const {
  if (exchange.length > kBodyBytes) web::refuse(413, "a JSON body may have {}", bytes_text(kBodyBytes));
  std::string text;
  exchange.read_body([&](std::string_view piece) { text += piece; });
  return web::Parameters::from_body(text);
}

void route(const Service& service, web::HttpExchange& exchange) {
  if (web::send_page(embedded::service_pages(), exchange)) return;
  if (!exchange.path.starts_with(kPrefix)) web::refuse(404, "there is no such page");
  const std::vector<std::string_view> parts =
      split(std::string_view(exchange.path).substr(kPrefix.size()), '/');
  std::vector<std::string> allowed;
  for (const Route& each : kRoutes) {
    if (!matches(each.pattern, parts)) continue;
    allowed.emplace_back(each.method);
    if (each.method != exchange.method) continue;
    ApiRequest request{service, exchange};
    authenticate(request, each);
    request.kind = kind_of(parts[0]);
    request.last_part = parts.back();
    if (parts.size() > 1) request.job = request.jobs.find(request.user.id, request.kind, id_of(parts[1]));
    return each.answer(request);
  }
  if (allowed.empty()) web::refuse(404, "there is no such route");
  exchange.reply(405, io::json_text({{"error", "this route takes " + join(allowed, ", ")}}),
                 {{"Allow", join(allowed, ", ")}});
}

}  // namespace oncoscale::dmr::service
