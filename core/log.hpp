#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <utility>

namespace oncoscale {

enum class LogLevel { info, warning, error };

/// Writes one line to stderr. Thread-safe.
void log_line(LogLevel level, std::string_view message);

/// Leaves only warnings and errors.
void set_quiet(bool quiet);
bool is_quiet();

/// Shows a line at the foot of a terminal, until the next status or log line takes its place.
void show_status(std::string_view status);

template <class... Args>
void log_info(fmt::format_string<Args...> message, Args&&... args) {
  log_line(LogLevel::info, fmt::format(message, std::forward<Args>(args)...));
}

template <class... Args>
void log_warning(fmt::format_string<Args...> message, Args&&... args) {
  log_line(LogLevel::warning, fmt::format(message, std::forward<Args>(args)...));
}

}  // namespace oncoscale
