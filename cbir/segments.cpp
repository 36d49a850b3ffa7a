#include "cbir/segments.hpp"

#include <cmath>

namespace oncoscale::cbir {

SegmentHistograms::SegmentHistograms(const RingHistograms& rings, std::span<const io::Image> poses)
    : size_(rings.size),
      slots_(rings.slots),
      slot_of_(rings.slot_of),
      segments_(size_.area()),
      areas_(8 * rings.rings) {
  for (int64_t ring = 0; ring < rings.rings; ++ring) {
    const Rect inside = inside_ring(size_, ring, rings.rings);
    for (int64_t y = inside.y; y < inside.bottom(); ++y) {
      for (int64_t x = inside.x; x < inside.right(); ++x) {
        const int64_t across = (2 * x + 1 - size_.width) * size_.height;
        const int64_t down = (2 * y + 1 - size_.height) * size_.width;
        segments_[y * size_.width + x] =
            static_cast<std::uint8_t>(8 * ring + (across > 0 ? 4 : 0) + (down > 0 ? 2 : 0) +
                                      (std::abs(across) > std::abs(down) ? 1 : 0));
      }
    }
  }
  for (const std::uint8_t segment : segments_) ++areas_[segment];
  for (std::int32_t pose = 0; pose < std::ssize(poses); ++pose) {
    if (poses[pose].size == size_)
      poses_.emplace_back(Pose{pose}, count(colours_of(poses[pose].view()), 0, 0));
  }
}

std::vector<std::int32_t> SegmentHistograms::count(const Colours& image, int64_t x, int64_t y) const {
  std::vector<std::int32_t> counts(areas_.size() * slots_);
  const std::uint8_t* segment = segments_.data();
  for (int64_t row = 0; row < size_.height; ++row) {
    for (const std::uint16_t bin : std::span(image.at(x, y + row), size_.width))
      ++counts[*segment++ * slots_ + slot_of_[bin]];
  }
  return counts;
}

std::pair<float, Pose> SegmentHistograms::compare(const Colours& image, int64_t x, int64_t y,
                                                  std::optional<Pose> only) const {
  const std::vector<std::int32_t> seen = count(image, x, y);
  const auto filled = static_cast<double>(std::ssize(areas_) - std::ranges::count(areas_, 0));
  std::pair<float, Pose> best{INFINITY, {}};
  for (const auto& [pose, wanted] : poses_) {
    if (only && only->number != pose.number) continue;
    double total = 0;
    for (int64_t segment = 0; segment < std::ssize(areas_); ++segment) {
      double sum = 0;
      for (int64_t i = segment * slots_; i < (segment + 1) * slots_; ++i)
        sum += std::pow(seen[i] - wanted[i], 2) / std::max(1, seen[i] + wanted[i]);
      total += 2 * sum / std::max(1, areas_[segment]);
    }
    if (const auto distance = static_cast<float>(total / filled); distance < best.first)
      best = {distance, pose};
  }
  return best;
}

}  // namespace oncoscale::cbir
