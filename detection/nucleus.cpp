#include "detection/nucleus.hpp"

#include <array>
#include <bit>
#include <numeric>

namespace oncoscale::detection {

// A radix sort on the row and then the column, from the highest byte and in place: it is several times as
// fast as comparing, and a slide's nuclei are not held twice.
void sort_nuclei(std::span<Nucleus> nuclei) {
  constexpr std::size_t kBuckets = 256;
  if (nuclei.size() < kBuckets / 2) return std::sort(nuclei.begin(), nuclei.end());
  const auto [top, bottom] = std::ranges::minmax(nuclei, {}, &Nucleus::y_hundredths);
  const bool by_row = top.y_hundredths != bottom.y_hundredths;
  const auto key = by_row ? &Nucleus::y_hundredths : &Nucleus::x_hundredths;
  const auto [least, greatest] =
      by_row ? std::ranges::minmax_result<Nucleus>{top, bottom} : std::ranges::minmax(nuclei, {}, key);
  const int64_t first = least.*key;
  if (first == greatest.*key) return std::sort(nuclei.begin(), nuclei.end());
  const int shift = std::max(0, static_cast<int>(std::bit_width<std::uint64_t>(greatest.*key - first)) - 8);
  const auto bucket_of = [&](const Nucleus& nucleus) {
    return static_cast<std::size_t>((nucleus.*key - first) >> shift);
  };

  std::array<std::size_t, kBuckets + 1> starts{};
  for (const Nucleus& nucleus : nuclei) ++starts[bucket_of(nucleus) + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::array<std::size_t, kBuckets + 1> next = starts;
  for (std::size_t bucket = 0; bucket < kBuckets; ++bucket) {
    while (next[bucket] < starts[bucket + 1]) {
      Nucleus& unplaced = nuclei[next[bucket]];
      std::swap(unplaced, nuclei[next[bucket_of(unplaced)]++]);
    }
    sort_nuclei(nuclei.subspan(starts[bucket], starts[bucket + 1] - starts[bucket]));
  }
}

}  // namespace oncoscale::detection
