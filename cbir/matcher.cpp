#include "cbir/matcher.hpp"

#include <cmath>

namespace oncoscale::cbir {

namespace {

constexpr int64_t kRefiningSteps = 10;  // to each side, in each of the second stage's ever finer searches

constexpr int kMostMoves = 12;  // of a pixel each, after those

/// How many steps away a window can be and still overlap.
Size reach_of(Size size, Size step) {
  return {(size.width - 1) / step.width, (size.height - 1) / step.height};
}

/// The windows of a grid from (0, 0) whose corners lie in `corners`.
Rect steps_within(const Rect& corners, Size step) {
  const int64_t x = ceil_div(corners.x, step.width);
  const int64_t y = ceil_div(corners.y, step.height);
  return {x, y, ceil_div(corners.right(), step.width) - x, ceil_div(corners.bottom(), step.height) - y};
}

/// Of the windows that lie inside `rect`.
Rect corners_within(const Rect& rect, Size size) {
  return {rect.x, rect.y, rect.width - size.width + 1, rect.height - size.height + 1};
}

/// It looks ever further, because most windows lose to a near neighbour. Of equals, the first in raster order
/// wins.
bool beats_neighbours(const std::vector<float>& distances, Size count, int64_t x, int64_t y, Size reach) {
  const int64_t index = y * count.width + x;
  const float own = distances[index];
  for (int64_t radius = 1;; radius *= 3) {
    const Size near{std::min(radius, reach.width), std::min(radius, reach.height)};
    const Rect others = intersect(Rect{x, y, 1, 1}.grown(near), whole(count));
    for (int64_t row = others.y; row < others.bottom(); ++row) {
      for (int64_t i = row * count.width + others.x; i < row * count.width + others.right(); ++i) {
        if (distances[i] < own || (distances[i] == own && i < index)) return false;
      }
    }
    if (near == reach) return true;
  }
}

/// A hit is the best of the windows that overlap it, so the true place may be well past the next of them.
Size wander_of(Size size, Size step) {
  return {std::min(size.width, 2 * step.width), std::min(size.height, 2 * step.height)};
}

}  // namespace

Matcher::Matcher(const io::Image& query, const SearchOptions& options) {
  for (std::int32_t pose = 0; pose < (options.refine ? Pose::kCount : 1); ++pose)
    poses_.push_back(Pose{pose}.of(query));
  const auto step = [&](int64_t side) {
    return std::max<int64_t>(1, std::llround(static_cast<double>(side) * (1 - options.overlap)));
  };
  for (int pose = 0; pose < (options.refine && query.size.width != query.size.height ? 2 : 1); ++pose) {
    const RingHistograms rings(colours_of(poses_[pose].view()), options.rings);
    shapes_.push_back({rings, {rings, poses_}, {step(rings.size.width), step(rings.size.height)}});
  }
  if (options.refine) copies_.emplace(query);
}

int64_t Matcher::halo() const {
  const Size size = shapes_[0].rings.size;
  const Size step = shapes_[0].step;
  const Size reach = reach_of(size, step);
  return std::max({size.width, size.height, reach.width * step.width + ceil_div(size.width, 2),
                   reach.height * step.height + ceil_div(size.height, 2)});
}

bool Matcher::fits(Size image) const {
  return std::ranges::any_of(
      shapes_, [&](const Shape& shape) { return !corners_within(whole(image), shape.rings.size).empty(); });
}

void Matcher::find(const View& view, const Rect& tile, Scanner& scanner,
                   const std::function<void(const Match&)>& take) const {
  for (const auto& [rings, segments, step] : shapes_) {
    const Size size = rings.size;
    const Rect all = steps_within(corners_within(whole(view.image), size), step);
    const Rect own = intersect(
        all,
        steps_within({tile.x - size.width / 2, tile.y - size.height / 2, tile.width, tile.height}, step));
    if (own.empty()) continue;
    const Size reach = reach_of(size, step);
    const Rect seen = intersect(all, own.grown(reach));
    const std::vector<float>& distances = scanner.scan(
        rings, view.colours,
        {seen.x * step.width - view.window.x, seen.y * step.height - view.window.y, step, seen.size()});
    for (int64_t y = own.y; y < own.bottom(); ++y) {
      for (int64_t x = own.x; x < own.right(); ++x) {
        if (!beats_neighbours(distances, seen.size(), x - seen.x, y - seen.y, reach)) continue;
        const float distance = distances[(y - seen.y) * seen.width + x - seen.x];
        take({{x * step.width, y * step.height, size.width, size.height}, distance, distance});
      }
    }
  }
  if (!copies_) return;
  for (const Rect& copy : copies_->find(poses_, view.pixels, view.window, tile))
    take({.rect = copy, .is_copy = 1});
}

const Matcher::Shape& Matcher::shape_of(const Match& match) const {
  return shapes_.at(match.rect.size() == shapes_[0].rings.size ? 0 : 1);
}

Rect Matcher::surroundings(const Match& match, Size image) const {
  return intersect(match.rect.grown(wander_of(match.rect.size(), shape_of(match).step)), whole(image));
}

Match Matcher::refine(Match match, const View& view, Scanner& scanner) const {
  const Shape& shape = shape_of(match);
  const Size size = match.rect.size();
  const Rect allowed = corners_within(surroundings(match, view.image), size);
  for (Size radius = wander_of(size, shape.step); match.is_copy == 0;) {
    const Size step{ceil_div(radius.width, kRefiningSteps), ceil_div(radius.height, kRefiningSteps)};
    const Rect corner{match.rect.x, match.rect.y, 1, 1};
    const Rect steps = steps_within(intersect(corner.grown(radius), allowed).within(corner), step);
    const WindowGrid grid{corner.x + steps.x * step.width - view.window.x,
                          corner.y + steps.y * step.height - view.window.y, step, steps.size()};
    const std::vector<float>& distances = scanner.scan(shape.rings, view.colours, grid);
    const auto least = std::ranges::min_element(distances);
    if (*least < match.ring_distance) {
      const Rect best = grid.window(least - distances.begin(), size);
      match.rect = {best.x + view.window.x, best.y + view.window.y, size.width, size.height};
      match.ring_distance = *least;
    }
    if (step == Size{1, 1}) break;
    radius = {2 * step.width, 2 * step.height};
  }
  // A shift hardly changes a ring, which loses on one side what it gains on the other, so segments have the
  // last word.
  const auto compare = [&](const Rect& at, std::optional<Pose> pose) {
    return shape.segments.compare(view.colours, at.x - view.window.x, at.y - view.window.y, pose);
  };
  std::tie(match.distance, match.pose) = compare(match.rect, std::nullopt);
  for (int moves = 0; moves < kMostMoves && match.distance > 0; ++moves) {
    const Rect from = match.rect;
    for (const auto& [dx, dy] : {std::pair(0, -1), {-1, 0}, {1, 0}, {0, 1}}) {
      const Rect to{from.x + dx, from.y + dy, size.width, size.height};
      if (!allowed.contains(to.x, to.y)) continue;
      if (const float distance = compare(to, match.pose).first; distance < match.distance) {
        match.distance = distance;
        match.rect = to;
      }
    }
    if (match.rect == from) break;
  }
  std::tie(match.distance, match.pose) = compare(match.rect, std::nullopt);
  match.ring_distance =
      scanner.scan(shape.rings, view.colours,
                   {match.rect.x - view.window.x, match.rect.y - view.window.y, {1, 1}, {1, 1}})[0];
  return match;
}

}  // namespace oncoscale::cbir
