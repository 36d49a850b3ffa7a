#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "core/bytes.hpp"
#include "core/error.hpp"

namespace oncoscale::io {

struct Request {
  std::string url;
  std::string method = "GET";
  std::vector<std::string> headers;
  std::string_view body;

  // These do not follow a redirect to another origin.
  std::vector<std::string> secret_headers;
  std::string aws_scope;  ///< "aws:amz:REGION:s3", to sign the request
  std::string aws_key, aws_secret;
};

struct Response {
  long status = 0;
  std::map<std::string, std::string> headers;  ///< by lower-case name
  Bytes body;                                  ///< unless a sink took it

  [[nodiscard]] bool ok() const { return status / 100 == 2; }
  /// Empty if it is missing.
  [[nodiscard]] std::string header(const std::string& name) const;
};

/// A failure that may pass, so that another attempt is worth making.
class Transient : public Error {
 public:
  explicit Transient(const std::string& message, double wait = 0) : Error(message), wait_s(wait) {}
  double wait_s;  ///< the least that the server asked for
};

/// Thrown when a caller's `Cancel` says so.
class Cancelled : public Error {
 public:
  Cancelled() : Error("stopped") {}
};

using Cancel = std::function<bool()>;

/// libcurl, with redirects and retries. Thread-safe. No message holds a URL's secrets or a server's own
/// words.
class Http {
 public:
  /// Takes the body of a successful response, a piece at a time; false ends the request early.
  using Sink = std::function<bool(const Response&, std::string_view)>;

  Http(int retries, double timeout_s);

  /// One attempt. Throws Transient for a broken connection or a busy server; any other status is returned.
  [[nodiscard]] Response send(Request request, const Sink& sink = {}, const Cancel& cancel = {}) const;

  /// Repeats an attempt that throws Transient, with growing waits. One that sets its argument, to say that it
  /// got further than any before, starts the count anew. A server that has used up the retries of several
  /// calls in a row gets one attempt a call until it answers, so a dead one does not hold up a long list.
  void retry(const std::string& server, const std::function<void(bool& progressed)>& attempt,
             const Cancel& cancel = {}) const;

  /// send() inside retry().
  [[nodiscard]] Response ask(const Request& request, const Sink& sink = {}) const;

 private:
  [[nodiscard]] Response send_once(const Request& request, const Sink& sink, const Cancel& cancel,
                                   std::string& redirect) const;

  int retries_;
  double timeout_s_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, int> failures_in_a_row_;
};

/// "the server answered 404 (not found)".
std::string status_text(long status);

}  // namespace oncoscale::io
