#pragma once

// Rows of a methylation file as fields and numbers. A study has hundreds of millions, so this is inline.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "core/text.hpp"

namespace oncoscale::dmr {

using Fields = std::vector<std::string_view>;

/// A run of spaces is one separator. Some versions of modkit change from tabs to spaces after nine columns.
inline void split_fields(std::string_view line, char separator, Fields& fields) {
  fields.clear();
  char other = separator;
  for (const char *at = line.data(), *const end = at + line.size();; ++at) {
    const char* first = at;
    while (at != end && *at != separator && *at != other) ++at;
    const char* last = at;
    while (first != last && (*first == ' ' || *first == '"')) ++first;
    while (first != last && (last[-1] == ' ' || last[-1] == '"')) --last;
    if (first != last || separator != ' ') fields.emplace_back(first, last - first);
    if (at == end) return;
    if (fields.size() == 9 && separator == '\t' && fields[8].find(',') != std::string_view::npos) other = ' ';
  }
}

/// Takes a decimal comma too.
inline std::optional<double> to_number(std::string_view field) {
  double value = 0;
  const auto [end, error] = std::from_chars(field.data(), field.data() + field.size(), value);
  if (error == std::errc() && end == field.data() + field.size() && std::isfinite(value)) return value;
  std::string text(field);
  std::ranges::replace(text, ',', '.');
  return parse_number(text);
}

/// A whole number from 0 up, even as R writes 100000, which is 1e+05.
inline std::optional<std::int64_t> to_count(std::string_view field) {
  std::uint32_t value = 0;
  const auto [end, error] = std::from_chars(field.data(), field.data() + field.size(), value);
  if (error == std::errc() && end == field.data() + field.size()) return value;
  const std::optional<double> number = parse_number(field);
  if (!number || *number < 0 || *number > 1e12 || *number != std::floor(*number)) return std::nullopt;
  return static_cast<std::int64_t>(*number);
}

inline bool is_missing(std::string_view field) {
  const std::string text = to_lower(field);
  return text.empty() || text == "." || text == "-" || text == "na" || text == "nan" || text == "-nan";
}

/// Comments, empty rows and the lines that set up a genome browser.
inline bool is_remark(std::string_view line) {
  return line.find_first_not_of(" \t,;\"") == std::string_view::npos || line[0] == '#' ||
         line.starts_with("track ") || line.starts_with("browser ");
}

}  // namespace oncoscale::dmr
