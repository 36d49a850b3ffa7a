#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace oncoscale::test {

/// A loopback socket on a port that the system chose.
struct Listener {
  Listener();
  ~Listener();
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

  int socket = -1, port = 0;
};

/// An HTTP server that does whatever a test says, right or wrong.
class MockServer {
 public:
  struct Request {
    std::string method, target;
    std::map<std::string, std::string> headers;  ///< by lower-case name
    std::size_t number = 0;                      ///< among this server's requests

    [[nodiscard]] std::string header(const std::string& name) const {
      return headers.contains(name) ? headers.at(name) : "";
    }
  };
  struct Reply {
    int status = 200;
    std::string body;
    std::vector<std::string> headers;
    std::size_t cut_after = std::string::npos;  ///< bytes of the body, after which the connection drops
    bool stall = false;                         ///< instead of dropping, until the client gives up
    bool states_length = true;
  };

  explicit MockServer(std::function<Reply(const Request&)> answer);
  ~MockServer();

  /// The right answer to a request for a file, with any range.
  static Reply file(const Request& request, const std::string& bytes);

  [[nodiscard]] std::string authority() const { return "127.0.0.1:" + std::to_string(listener_.port); }
  [[nodiscard]] std::string url(const std::string& path = "") const { return "http://" + authority() + path; }
  [[nodiscard]] std::vector<Request> requests() const;

 private:
  void serve(int connection);

  std::function<Reply(const Request&)> answer_;
  Listener listener_;
  mutable std::mutex mutex_;
  std::vector<Request> requests_;
  std::jthread acceptor_;
};

}  // namespace oncoscale::test
