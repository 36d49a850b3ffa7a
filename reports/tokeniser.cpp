#include "reports/tokeniser.hpp"

#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"

namespace oncoscale::reports {

namespace {

enum class Kind { space, letter, digit, joiner, alone };

struct Character {
  UChar32 code = 0;  ///< negative if it is not UTF-8
  std::size_t end = 0;
};

Character character_at(std::string_view text, std::size_t at) {
  if (at >= text.size()) return {' ', at};
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data() + at);
  const auto length = static_cast<std::int32_t>(std::min<std::size_t>(4, text.size() - at));
  std::int32_t used = 0;
  UChar32 code = 0;
  U8_NEXT(bytes, used, length, code);  // NOLINT: ICU's macro
  return {code, at + used};
}

Kind kind_of(UChar32 code) {
  if (code >= 'a' && code <= 'z') return Kind::letter;
  if (code <= ' ' || code == 0x200b) return Kind::space;
  const std::uint32_t category = U_GET_GC_MASK(code);
  if ((category & (U_GC_Z_MASK | U_GC_CC_MASK)) != 0) return Kind::space;
  if ((category & U_GC_ND_MASK) != 0) return Kind::digit;
  if ((category & (U_GC_M_MASK | U_GC_CF_MASK)) != 0) return Kind::joiner;
  // Chinese and Japanese put no spaces between words, so there the filters find them.
  const bool ideograph = code >= 0x3000 && u_hasBinaryProperty(code, UCHAR_IDEOGRAPHIC) != 0;
  return (category & U_GC_L_MASK) != 0 && !ideograph ? Kind::letter : Kind::alone;
}

/// Moves past characters that `wanted` takes, and counts them.
template <class Wanted>
int skip(std::string_view text, std::size_t& at, Wanted wanted) {
  int count = 0;
  for (Character next = character_at(text, at); at < text.size() && wanted(next.code);
       next = character_at(text, at), ++count)
    at = next.end;
  return count;
}

bool is_digit(UChar32 code) {
  return kind_of(code) == Kind::digit;
}

Token read_number(std::string_view text, std::size_t begin) {
  std::size_t at = begin;
  const int digits = skip(text, at, is_digit);
  if (at < text.size() && (text[at] == '.' || text[at] == ',') && is_digit(character_at(text, at + 1).code)) {
    skip(text, ++at, is_digit);
    return {std::string(kDecimal), begin, at};
  }
  return {digits >= 3 ? std::string(kLargeInteger) : folded(text.substr(begin, at - begin)), begin, at};
}

}  // namespace

std::vector<Token> tokenise(std::string_view text, std::int64_t most) {
  std::vector<Token> tokens;
  for (std::size_t at = 0; at < text.size() && std::ssize(tokens) < most;) {
    const std::size_t begin = at;
    const Character first = character_at(text, at);
    const Kind kind = kind_of(first.code);
    at = first.end;
    if (kind == Kind::digit) {
      at = tokens.emplace_back(read_number(text, begin)).end;
    } else if (kind == Kind::letter) {
      skip(text, at,
           [](UChar32 code) { return kind_of(code) != Kind::space && kind_of(code) != Kind::alone; });
      tokens.push_back({folded(text.substr(begin, at - begin)), begin, at});
    } else if (kind == Kind::alone) {
      skip(text, at, [&](UChar32 code) { return code == first.code; });  // a ruled line is one token
      tokens.push_back({folded(text.substr(begin, first.end - begin)), begin, at});
    }
  }
  return tokens;
}

std::string folded(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 128; })) return to_lower(text);
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* normaliser = icu::Normalizer2::getNFKCCasefoldInstance(status);
  std::string result;
  icu::StringByteSink<std::string> sink(&result);
  if (normaliser != nullptr)
    normaliser->normalizeUTF8(0, {text.data(), static_cast<std::int32_t>(text.size())}, sink, nullptr,
                              status);
  if (U_FAILURE(status) != 0) throw std::runtime_error(fmt::format("ICU failed: {}", u_errorName(status)));
  return result;
}

bool is_utf8(std::string_view text) {
  std::size_t at = 0;
  skip(text, at, [](UChar32 code) { return code >= 0; });
  return at == text.size();
}

}  // namespace oncoscale::reports
