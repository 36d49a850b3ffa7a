#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace oncoscale {

/// XXH3, for checksums and fingerprints. Pass one result as the next seed to hash a stream.
std::uint64_t hash_bytes(std::string_view bytes, std::uint64_t seed = 0);

std::string to_hex(std::uint64_t hash);

}  // namespace oncoscale
