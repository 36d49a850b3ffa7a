#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace oncoscale {

/// Lower-cases ASCII letters and leaves every other byte alone.
std::string to_lower(std::string_view text);
std::string_view trim(std::string_view text);
/// With control characters, which file names may hold and terminals obey, as '?'.
std::string printable(std::string_view text);

/// The trimmed pieces between separators; empty pieces are kept.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& pieces, std::string_view separator);

/// The finite number that is the whole of `text`, spaces aside.
std::optional<double> parse_number(std::string_view text);

/// 1234567 as "1,234,567".
std::string with_commas(std::int64_t count);
/// "1 slide", "2 slides".
std::string counted(std::int64_t count, std::string_view singular, std::string_view plural = {});
/// "4.2 s", "3 min 05 s", "2 h 10 min".
std::string duration_text(double seconds);

/// "950 kB", "1.2 GB".
std::string bytes_text(std::int64_t bytes);

/// An environment variable; empty if it is not set.
std::string environment(const char* name);

}  // namespace oncoscale
