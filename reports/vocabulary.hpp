#pragma once

#include <unordered_map>

#include "reports/tokeniser.hpp"

namespace oncoscale::reports {

/// Numbers the tokens that a model knows.
class Vocabulary {
 public:
  /// The first fills out a report that is shorter than a filter; the second stands for any unknown token.
  static constexpr std::int32_t kEnd = 0, kRare = 1;
  static std::vector<std::string> reserved() { return {"<end>", "<rare>"}; }

  Vocabulary() = default;
  /// They begin with reserved().
  explicit Vocabulary(std::vector<std::string> tokens);

  [[nodiscard]] const std::vector<std::string>& tokens() const { return tokens_; }
  [[nodiscard]] std::vector<std::int32_t> encode(const std::vector<Token>& tokens) const;

 private:
  std::vector<std::string> tokens_;
  std::unordered_map<std::string, std::int32_t> numbers_;
};

void fill_out(std::vector<std::int32_t>& text, std::int64_t least);

}  // namespace oncoscale::reports
