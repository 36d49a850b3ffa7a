#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace oncoscale::reports {

/// Stored in each model, whose vocabulary only this tokeniser fits. A change of rules needs a new version,
/// beside this.
constexpr int kTokeniserVersion = 1;
constexpr std::string_view kDecimal = "<decimal>", kLargeInteger = "<integer>";

struct Token {
  std::string text;
  std::size_t begin = 0, end = 0;  ///< bytes of the report
};

/// The first `most` words, numbers and symbols of UTF-8 text. docs/reports.md gives the rules.
std::vector<Token> tokenise(std::string_view text, std::int64_t most);

/// In one letter case and one Unicode form, so that what reads the same compares the same.
std::string folded(std::string_view text);

bool is_utf8(std::string_view text);

}  // namespace oncoscale::reports
