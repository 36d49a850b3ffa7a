#pragma once

#include <string>

namespace oncoscale {

/// If the calling thread dies of SIGSEGV, SIGBUS or SIGABRT while this lives, an empty file is left at
/// `path`, so that the next run knows which input to set aside. The process still dies. Markers nest.
class CrashMarker {
 public:
  /// `path` must outlive the marker.
  explicit CrashMarker(const std::string& path);
  explicit CrashMarker(std::string&&) = delete;
  ~CrashMarker();
  CrashMarker(const CrashMarker&) = delete;
  CrashMarker& operator=(const CrashMarker&) = delete;

 private:
  const char* outer_;
};

}  // namespace oncoscale
