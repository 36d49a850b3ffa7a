#include "core/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <atomic>
#include <cstdio>
#include <mutex>

#include "core/text.hpp"

namespace oncoscale {
namespace {

constexpr const char* kClearLine = "\r\x1b[K";

struct Console {
  Console() { logger.set_pattern("[%T] %v"); }

  std::mutex mutex;
  spdlog::logger logger{"oncoscale", std::make_shared<spdlog::sinks::stderr_sink_st>()};
  bool status_shown = false;
  std::atomic<bool> quiet = false;
};

Console& console() {
  static Console instance;
  return instance;
}

}  // namespace

void log_line(LogLevel level, std::string_view message) {
  if (level == LogLevel::info && is_quiet()) return;
  std::string line = level == LogLevel::error ? "error: " : level == LogLevel::warning ? "warning: " : "";
  line += printable(message);

  Console& out = console();
  const std::lock_guard lock(out.mutex);
  if (std::exchange(out.status_shown, false)) std::fputs(kClearLine, stderr);
  out.logger.log(spdlog::level::info, spdlog::string_view_t(line));
}

void set_quiet(bool quiet) {
  console().quiet = quiet;
}

bool is_quiet() {
  return console().quiet;
}

void show_status(std::string_view status) {
  Console& out = console();
  const std::lock_guard lock(out.mutex);
  std::fputs(fmt::format("{}{}", kClearLine, status).c_str(), stderr);
  out.status_shown = !status.empty();
}

}  // namespace oncoscale
