#include "dmr/formats.hpp"
#include "dmr/service/api/call.hpp"

namespace oncoscale::dmr::service {
namespace {

std::string open_session(Call& call) {
  const Parameters given = call.body();
  const std::string name = given.needed_text("name");
  const std::string password = given.needed_text("password");
  given.finish();
  return call.accounts.sign_in(name, password, call.exchange.peer.host, call.options.session_seconds);
}

Headers set_cookie(const ApiOptions& options, const std::string& token, double seconds) {
  const bool is_secure = options.has_tls || options.public_url.starts_with("https:");
  return {{"Set-Cookie", fmt::format("{}{}; Path=/api; Max-Age={:.0f}; HttpOnly; SameSite=Strict{}", kCookie,
                                     token, seconds, is_secure ? "; Secure" : "")}};
}

io::Json describe_session(const Call& call) {
  const Limits& limits = call.jobs.limits();
  return {
      {"name", call.user.name},
      {"bytes", call.jobs.bytes_of(call.user.id)},
      {"limits",
       {{"upload", limits.upload}, {"text", limits.text}, {"quota", limits.quota}, {"queue", limits.queue}}},
      {"formats", format_names()}};
}

}  // namespace

void sign_in(Call& call) {
  const std::string token = open_session(call);
  call.user = call.accounts.user_of(token);
  call.reply(describe_session(call), 200, set_cookie(call.options, token, call.options.session_seconds));
}

void make_token(Call& call) {
  call.reply({{"token", open_session(call)}, {"seconds", call.options.session_seconds}}, 201);
}

void show_session(Call& call) {
  call.reply(describe_session(call));
}

void sign_out(Call& call) {
  call.accounts.sign_out(call.token);
  call.watchers.notify(call.user.id, 0);  // so that its WebSockets find out
  call.reply(io::Json::object(), 200, set_cookie(call.options, "", 0));
}

void change_password(Call& call) {
  const Parameters given = call.body();
  const std::string old_one = given.needed_text("password");
  const std::string new_one = given.needed_text("new_password");
  given.finish();
  call.accounts.verify(call.user.name, old_one, call.exchange.peer.host);
  call.accounts.set_password(call.user.name, new_one);
  sign_out(call);
}

}  // namespace oncoscale::dmr::service
