// Real servers on loopback, which scripts/install-test-deps provides.
#pragma once

#include <optional>

#include "io/remote/remote.hpp"
#include "tests/support/process.hpp"

namespace oncoscale::test {

/// False if the program is missing; if ONCOSCALE_REQUIRE_SERVERS is set, that also fails the test.
bool is_installed(const fs::path& program);

#define SKIP_WITHOUT_SERVER(Server) \
  if (!is_installed(Server::program())) GTEST_SKIP() << "run scripts/install-test-deps"

class Nginx {
 public:
  static fs::path program();
  /// `directives` go in the server block.
  Nginx(const fs::path& root, const fs::path& work, const std::string& directives = "");

  std::string url;

 private:
  std::optional<Process> process_;
};

/// With one empty bucket, s3://bucket. It points this process's AWS variables at itself.
class Minio {
 public:
  static constexpr const char* kSecret = "test/secret+key";

  static fs::path program();
  explicit Minio(const fs::path& work);

 private:
  std::optional<Process> process_;
};

/// Keeps a test, and what it runs, from the AWS settings of whoever runs it.
void forget_aws_settings();

}  // namespace oncoscale::test
