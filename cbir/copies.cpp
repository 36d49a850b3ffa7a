#include "cbir/copies.hpp"

#include "core/random.hpp"

namespace oncoscale::cbir {

namespace {

constexpr int64_t kSquareSide = 12;
constexpr std::size_t kMostAlike = 8;  // a symmetrical query has each square this often

std::uint64_t hash_pixel(const std::uint8_t* rgb) {
  return Random::mix(1 + (rgb[0] | rgb[1] << 8 | rgb[2] << 16));
}

bool is_copy(const io::Image& query, const io::ImageView& pixels) {
  for (int64_t y = 0; y < query.size.height; ++y) {
    if (std::memcmp(query.at(0, y), pixels.at(0, y), 3 * query.size.width) != 0) return false;
  }
  return true;
}

}  // namespace

CopyFinder::CopyFinder(const io::Image& query)
    : size_(query.size), side_(std::min(kSquareSide, ceil_div(std::min(size_.width, size_.height), 2))) {
  const int64_t pitch = size_.width + 1;
  std::vector<std::uint64_t> sums(pitch * (size_.height + 1));  // of all above and to the left
  std::vector<Square> all;
  for (int64_t y = 1; y <= size_.height; ++y) {
    for (int64_t x = 1; x <= size_.width; ++x) {
      std::uint64_t* const at = &sums[y * pitch + x];
      *at = hash_pixel(query.at(x - 1, y - 1)) + at[-1] + at[-pitch] - at[-pitch - 1];
      if (x >= side_ && y >= side_)
        all.push_back({*at - at[-side_] - at[-side_ * pitch] + at[-side_ * pitch - side_],
                       static_cast<std::int32_t>(x - side_), static_cast<std::int32_t>(y - side_)});
    }
  }
  std::ranges::stable_sort(all, {}, &Square::hash);
  for (std::size_t begin = 0, end = 0; begin < all.size(); begin = end) {
    while (end < all.size() && all[end].hash == all[begin].hash) ++end;
    if (end - begin <= kMostAlike) std::copy_n(&all[begin], end - begin, std::back_inserter(squares_));
  }
}

std::vector<Rect> CopyFinder::find(std::span<const io::Image> poses, const io::ImageView& pixels,
                                   const Rect& window, const Rect& tile) const {
  const int64_t step = std::min(size_.width, size_.height) - side_ + 1;
  std::vector<Rect> copies;
  for (int64_t y = round_up(tile.y, step); y < tile.bottom() && y + side_ <= window.bottom(); y += step) {
    for (int64_t x = round_up(tile.x, step); x < tile.right() && x + side_ <= window.right(); x += step) {
      std::uint64_t hash = 0;
      for (int64_t row = 0; row < side_; ++row) {
        for (int64_t column = 0; column < side_; ++column)
          hash += hash_pixel(pixels.at(x - window.x + column, y - window.y + row));
      }
      for (auto square = std::ranges::lower_bound(squares_, hash, {}, &Square::hash);
           square != squares_.end() && square->hash == hash; ++square) {
        for (std::int32_t pose = 0; pose < std::ssize(poses); ++pose) {
          const Rect posed = Pose{pose}.of({square->x, square->y, side_, side_}, size_);
          const Rect place{x - posed.x, y - posed.y, poses[pose].size.width, poses[pose].size.height};
          if (intersect(place, window) == place && is_copy(poses[pose], pixels.part(place.within(window))))
            copies.push_back(place);
        }
      }
    }
  }
  return copies;
}

}  // namespace oncoscale::cbir
