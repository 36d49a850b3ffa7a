#pragma once

#include <string>
#include <tuple>

#include "core/text.hpp"

namespace oncoscale::dmr {

constexpr std::size_t kMaxContigs = 200'000;

/// What chr1 and 1 have in common, or chrM and MT.
inline std::string contig_key(std::string_view name) {
  if (name.size() > 3 && to_lower(name.substr(0, 3)) == "chr") name.remove_prefix(3);
  return std::string(name == "MT" ? "M" : name);
}

/// Of keys: numbers by their value, and then the rest by their bytes.
struct ContigOrder {
  bool operator()(const std::string& a, const std::string& b) const { return place(a) < place(b); }

  static std::pair<std::size_t, std::string_view> place(const std::string& key) {
    return {key.find_first_not_of("0123456789") == std::string::npos ? key.size() : std::string::npos, key};
  }
};

}  // namespace oncoscale::dmr
