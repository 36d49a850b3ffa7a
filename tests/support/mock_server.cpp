#include "tests/support/mock_server.hpp"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/error.hpp"
#include "core/text.hpp"

namespace oncoscale::test {

Listener::Listener() : socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t length = sizeof address;
  if (bind(socket, generic, length) != 0 || listen(socket, 128) != 0 ||
      getsockname(socket, generic, &length) != 0)
    fail("cannot listen on loopback");
  port = ntohs(address.sin_port);
}

Listener::~Listener() {
  close(socket);
}

MockServer::MockServer(std::function<Reply(const Request&)> answer)
    : answer_(std::move(answer)), acceptor_([this] {
        std::vector<std::jthread> serving;
        for (int connection = 0;
             (connection = accept4(listener_.socket, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
          serving.emplace_back([this, connection] {
            serve(connection);
            close(connection);
          });
        }
      }) {}

MockServer::~MockServer() {
  shutdown(listener_.socket, SHUT_RDWR);
}

void MockServer::serve(int connection) {
  std::string head;
  for (char c = 0; !head.ends_with("\r\n\r\n"); head += c) {
    if (read(connection, &c, 1) != 1) return;
  }
  const std::vector<std::string_view> lines = split(head, '\n');
  Request request{std::string(split(lines[0], ' ')[0]), std::string(split(lines[0], ' ')[1])};
  for (const std::string_view line : lines) {
    if (const std::size_t colon = line.find(": "); colon != std::string_view::npos)
      request.headers[to_lower(line.substr(0, colon))] = line.substr(colon + 2);
  }
  if (request.headers.contains("expect")) send(connection, "HTTP/1.1 100 Continue\r\n\r\n", 25, MSG_NOSIGNAL);
  std::string body(static_cast<std::size_t>(parse_number(request.header("content-length")).value_or(0)),
                   '\0');
  if (!body.empty()) recv(connection, body.data(), body.size(), MSG_WAITALL);
  {
    const std::lock_guard lock(mutex_);
    request.number = requests_.size();
    requests_.push_back(request);
  }

  const Reply reply = answer_(request);
  std::string text = fmt::format("HTTP/1.1 {} Status\r\nConnection: close\r\n", reply.status);
  if (reply.states_length) text += fmt::format("Content-Length: {}\r\n", reply.body.size());
  for (const std::string& header : reply.headers) text += header + "\r\n";
  text += "\r\n" + reply.body.substr(0, request.method == "HEAD" ? 0 : reply.cut_after);
  send(connection, text.data(), text.size(), MSG_NOSIGNAL);
  if (char c = 0; reply.stall) recv(connection, &c, 1, 0);
}

MockServer::Reply MockServer::file(const Request& request, const std::string& bytes) {
  const std::string range = request.header("range");
  if (range.empty()) return {200, bytes};
  const std::size_t first = std::stoul(range.substr(6));
  const std::size_t last =
      range.ends_with('-') ? bytes.size() - 1 : std::stoul(range.substr(range.find('-') + 1));
  return {206,
          bytes.substr(first, last + 1 - first),
          {fmt::format("Content-Range: bytes {}-{}/{}", first, last, bytes.size())}};
}

std::vector<MockServer::Request> MockServer::requests() const {
  const std::lock_guard lock(mutex_);
  return requests_;
}

}  // namespace oncoscale::test
