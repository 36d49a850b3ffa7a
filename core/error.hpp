#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

namespace oncoscale {

/// A failure whose message is written for the user: the input, the cause and the way out.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The command was given wrongly.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// Results cannot be written. It ends the job, where an error in an input costs only that input.
class OutputError : public Error {
 public:
  using Error::Error;
};

template <class Kind = Error, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw Kind(fmt::format(message, std::forward<Args>(args)...));
}

inline std::string errno_text(int code) {
  return std::generic_category().message(code);
}

}  // namespace oncoscale
