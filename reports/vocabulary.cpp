#include "reports/vocabulary.hpp"

namespace oncoscale::reports {

Vocabulary::Vocabulary(std::vector<std::string> tokens) : tokens_(std::move(tokens)) {
  for (std::int32_t number = 0; const std::string& token : tokens_) numbers_.emplace(token, number++);
}

std::vector<std::int32_t> Vocabulary::encode(const std::vector<Token>& tokens) const {
  std::vector<std::int32_t> text;
  for (const Token& token : tokens) {
    const auto found = numbers_.find(token.text);
    text.push_back(found == numbers_.end() ? kRare : found->second);
  }
  return text;
}

void fill_out(std::vector<std::int32_t>& text, std::int64_t least) {
  if (std::ssize(text) < least) text.resize(least, Vocabulary::kEnd);
}

}  // namespace oncoscale::reports
