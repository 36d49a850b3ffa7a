#pragma once

#include <string>
#include <string_view>

namespace oncoscale::io {

bool is_url(std::string_view text);

struct Url {
  /// Takes any text that is_url() accepts.
  explicit Url(std::string_view text);

  std::string scheme;     ///< in lower case
  std::string user;       ///< with its password, if any
  std::string authority;  ///< host and port, or a bucket
  std::string path;  ///< decoded, with its leading slash. Only http(s) paths are encoded or have a query.
  std::string query;

  [[nodiscard]] bool is_http() const { return scheme == "http" || scheme == "https"; }
  [[nodiscard]] std::string origin() const { return scheme + "://" + authority; }
};

/// A path as it is, and a URL without its password and query, either of which may be a secret. What in a
/// query is not a signature may tell files apart, so it leaves a short hash. Nothing else may be logged or
/// stored.
std::string shown(std::string_view path_or_url);

/// Percent-encodes all but letters, digits, "-._~" and the characters in `keep`.
std::string percent_encode(std::string_view text, std::string_view keep = {});

}  // namespace oncoscale::io
