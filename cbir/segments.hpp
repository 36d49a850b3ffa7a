#pragma once

// The second stage's distance. A window's axes and diagonals cut each ring into eight segments.
#include <optional>

#include "cbir/pose.hpp"
#include "cbir/scan.hpp"

namespace oncoscale::cbir {

class SegmentHistograms {
 public:
  /// `rings` are the query's, in the shape of the windows. Poses of another shape are passed over.
  SegmentHistograms(const RingHistograms& rings, std::span<const io::Image> poses);

  /// The mean over the segments of the first stage's chi-square, in the given pose or else the best.
  [[nodiscard]] std::pair<float, Pose> compare(const Colours& image, int64_t x, int64_t y,
                                               std::optional<Pose> only) const;

 private:
  [[nodiscard]] std::vector<std::int32_t> count(const Colours& image, int64_t x, int64_t y) const;

  Size size_;
  int64_t slots_;
  std::array<std::uint16_t, kBins> slot_of_;
  std::vector<std::uint8_t> segments_;  // by pixel
  std::vector<std::int32_t> areas_;     // by segment
  std::vector<std::pair<Pose, std::vector<std::int32_t>>> poses_;
};

/// So that a segment's number fits in a byte.
constexpr int kMaxRings = 32;

}  // namespace oncoscale::cbir
