#include "dmr/formats.hpp"
#include "dmr/service/api/routes.hpp"

namespace oncoscale::dmr::service {
namespace {

std::string open_session(ApiRequest& request) {
  const web::Parameters given = request.body();
  const std::string name = given.needed_text("name");
  const std::string password = given.needed_text("password");
  given.finish();
  return request.accounts.sign_in(name, password, request.exchange.peer.host,
                                  request.options.session_seconds);
}

web::Headers set_cookie(const web::Site& site, const std::string& token, double seconds) {
  return {{"Set-Cookie", fmt::format("{}{}; Path=/api; Max-Age={:.0f}; HttpOnly; SameSite=Strict{}", kCookie,
                                     token, seconds, site.is_secure() ? "; Secure" : "")}};
}

io::Json describe_session(const ApiRequest& request) {
  const Limits& limits = request.jobs.limits();
  return {
      {"name", request.user.name},
      {"bytes", request.jobs.bytes_of(request.user.id)},
      {"limits",
       {{"upload", limits.upload}, {"text", limits.text}, {"quota", limits.quota}, {"queue", limits.queue}}},
      {"formats", format_names()}};
}

}  // namespace

void sign_in(ApiRequest& request) {
  const std::string token = open_session(request);
  request.user = request.accounts.user_of(token);
  request.reply(describe_session(request), 200,
                set_cookie(request.site, token, request.options.session_seconds));
}

void make_token(ApiRequest& request) {
  request.reply({{"token", open_session(request)}, {"seconds", request.options.session_seconds}}, 201);
}

void show_session(ApiRequest& request) {
  request.reply(describe_session(request));
}

void sign_out(ApiRequest& request) {
  request.accounts.sign_out(request.token);
  request.watchers.notify(request.user.id, 0);  // so that its WebSockets find out
  request.reply(io::Json::object(), 200, set_cookie(request.site, "", 0));
}

void change_password(ApiRequest& request) {
  const web::Parameters given = request.body();
  const std::string old_one = given.needed_text("password");
  const std::string new_one = given.needed_text("new_password");
  given.finish();
  request.accounts.verify(request.user.name, old_one, request.exchange.peer.host);
  request.accounts.set_password(request.user.name, new_one);
  sign_out(request);
}

}  // namespace oncoscale::dmr::service
