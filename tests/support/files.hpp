#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <string>

#include "tests/support/errors.hpp"

namespace oncoscale::test {

namespace fs = std::filesystem;

/// A test with an empty folder of its own.
class InFolder : public testing::Test {
 protected:
  InFolder();
  ~InFolder() override;

  [[nodiscard]] fs::path at(const fs::path& name) const { return folder_ / name; }
  /// Makes the file's folders too, and replaces a file that is there.
  fs::path put(const fs::path& name, std::string_view bytes) const;  // NOLINT(modernize-use-nodiscard)

 private:
  fs::path folder_;
};

std::string contents(const fs::path& file);

/// A file of the public data that is kept outside the repository.
fs::path real_data(const fs::path& name);

#define SKIP_WITHOUT(path) \
  if (!fs::exists(path)) GTEST_SKIP() << "real data is not here: " << (path)

}  // namespace oncoscale::test
