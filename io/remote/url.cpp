#include "io/remote/url.hpp"

#include <curl/curl.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <memory>

#include "core/hash.hpp"
#include "core/text.hpp"

namespace oncoscale::io {
namespace {

std::string percent_decode(std::string_view text) {
  const std::string terminated(text);
  const std::unique_ptr<char, decltype(&curl_free)> decoded(
      curl_easy_unescape(nullptr, terminated.c_str(), 0, nullptr), curl_free);
  return decoded.get();
}

/// These change each time that a link is signed, by AWS, Google, Azure, CloudFront or a token service.
bool signs(std::string_view parameter) {
  const std::string name = to_lower(parameter.substr(0, parameter.find('=')));
  const auto holds = [&](std::string_view word) { return name.find(word) != std::string::npos; };
  return name.starts_with("x-amz-") || name.starts_with("x-goog-") ||
         (name.size() <= 5 && name.starts_with('s') && name != "slide") ||
         std::ranges::any_of(
             std::array{"sig", "token", "expire", "policy", "key-pair", "access", "auth", "pass", "secret"},
             holds);
}

}  // namespace

bool is_url(std::string_view text) {
  const std::size_t mark = text.find("://");
  return mark != std::string_view::npos && mark > 0 &&
         std::ranges::all_of(text.substr(0, mark), [](unsigned char c) { return std::isalnum(c) != 0; });
}

Url::Url(std::string_view text) : scheme(to_lower(text.substr(0, text.find("://")))) {
  text.remove_prefix(scheme.size() + 3);
  if (scheme != "s3" && scheme != "file" && scheme != "gdc") {
    if (is_http()) text = text.substr(0, text.find('#'));
    if (const std::size_t mark = text.find('?'); mark != std::string_view::npos) {
      query = text.substr(mark + 1);
      text = text.substr(0, mark);
    }
  }
  // A secret key may hold a slash, so a colon that no port follows also starts a password.
  const std::size_t slash = text.find('/');
  const std::size_t colon = text.find(':');
  const bool slash_in_password = colon < slash && !text.starts_with('[') &&
                                 text.substr(0, slash).find('@') == std::string_view::npos &&
                                 text.find_first_not_of("0123456789", colon + 1) < slash;
  if (const std::size_t at = slash_in_password ? text.find('@') : text.rfind('@', slash);
      at != std::string_view::npos) {
    user = text.substr(0, at);
    text.remove_prefix(at + 1);
  }
  authority = text.substr(0, text.find('/'));
  text.remove_prefix(authority.size());
  path = is_http() ? percent_decode(text) : std::string(text);
}

std::string shown(std::string_view path_or_url) {
  if (!is_url(path_or_url)) return std::string(path_or_url);
  const Url url(path_or_url);
  std::string choosing;
  for (const std::string_view parameter : split(url.query, '&')) {
    if (!signs(parameter)) choosing += parameter;
  }
  return url.origin() + (url.is_http() ? percent_encode(url.path, "/ ()+,:=@") : url.path) +
         (choosing.empty() || !url.is_http() ? "" : "#" + to_hex(hash_bytes(choosing)).substr(0, 8));
}

std::string percent_encode(std::string_view text, std::string_view keep) {
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain = std::isalnum(byte) != 0 ||
                       std::string_view("-._~").find(c) != std::string_view::npos ||
                       keep.find(c) != std::string_view::npos;
    encoded += plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

}  // namespace oncoscale::io
