#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "tests/support/files.hpp"

namespace oncoscale::test {

/// A child process, which is killed if it still runs when this ends, or when the test program does.
class Process {
 public:
  /// Its output and errors go to `log`.
  Process(std::vector<std::string> words, const fs::path& log);
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  /// Its exit code, or 128 and the number of a signal.
  int wait();

 private:
  pid_t child_ = 0;
};

}  // namespace oncoscale::test
