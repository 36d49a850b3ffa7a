#include "tests/support/plain_edges.hpp"

#include <cmath>

namespace oncoscale::test {

cv::Mat1b plain_ridges(const io::Image& image, double sigma, edge::Thresholds thresholds) {
  const std::vector<float> weights = edge::Canny(sigma).weights();
  const auto blur = [&](const auto& at) {
    float sum = at(0) * weights[0];
    for (int k = 1; k < std::ssize(weights); ++k) sum += (at(-k) + at(k)) * weights[k];
    return sum;
  };
  // These images reach past the real one, whose corner is at (margin, margin).
  const auto margin = static_cast<int>(weights.size() + 1);
  const cv::Size size(static_cast<int>(image.size.width) + 2 * margin,
                      static_cast<int>(image.size.height) + 2 * margin);
  const auto each = [&](int inset, const auto& body) {
    for (int y = inset; y < size.height - inset; ++y) {
      for (int x = inset; x < size.width - inset; ++x) body(x, y);
    }
  };
  cv::Mat3f down(size);
  cv::Mat3f smooth(size);
  for (int c = 0; c < 3; ++c) {
    each(0, [&](int x, int y) {
      down(y, x)[c] = blur([&](int k) -> float {
        return image.at(mirror(x - margin, image.size.width), mirror(y - margin + k, image.size.height))[c];
      });
    });
    each(margin - 2, [&](int x, int y) { smooth(y, x)[c] = blur([&](int k) { return down(y, x + k)[c]; }); });
  }

  cv::Mat1f eigenvalue(size);
  cv::Mat2i across(size);
  each(margin - 1, [&](int x, int y) {
    cv::Vec3f matrix;
    for (int c = 0; c < 3; ++c) {
      const float dx = (smooth(y, x + 1)[c] - smooth(y, x - 1)[c]) / 2;
      const float dy = (smooth(y + 1, x)[c] - smooth(y - 1, x)[c]) / 2;
      matrix += cv::Vec3f(dx * dx, dy * dy, dx * dy);
    }
    const float gap = matrix[0] - matrix[1];
    eigenvalue(y, x) = (matrix[0] + matrix[1] + std::sqrt(gap * gap + 4 * matrix[2] * matrix[2])) / 2;
    const double degrees = std::atan2(2.0 * matrix[2], gap) * 90 / CV_PI;
    across(y, x) = std::abs(degrees) <= 22.5 ? cv::Vec2i(1, 0)
                                             : cv::Vec2i(std::abs(degrees) >= 67.5 ? 0
                                                         : degrees > 0             ? 1
                                                                                   : -1,
                                                         1);
  });

  cv::Mat1b ridges(size.height - 2 * margin, size.width - 2 * margin);
  each(margin, [&](int x, int y) {
    const float here = eigenvalue(y, x);
    const cv::Vec2i step = across(y, x);
    const bool peak =
        here > eigenvalue(y - step[1], x - step[0]) && here >= eigenvalue(y + step[1], x + step[0]);
    ridges(y - margin, x - margin) = !peak || here < thresholds.low * thresholds.low ? 0
                                     : here < thresholds.high * thresholds.high      ? 1
                                                                                     : 2;
  });
  return ridges;
}

cv::Mat1b plain_hysteresis(const cv::Mat1b& ridges) {
  cv::Mat1b edges(ridges.size(), 0);
  std::vector<cv::Point> pending;
  cv::findNonZero(ridges == 2, pending);
  while (!pending.empty()) {
    const cv::Point at = pending.back();
    pending.pop_back();
    if (!cv::Rect({}, ridges.size()).contains(at) || ridges(at) == 0 || edges(at) != 0) continue;
    edges(at) = 255;
    for (int i = 0; i < 9; ++i) pending.push_back(at + cv::Point(i % 3 - 1, i / 3 - 1));
  }
  return edges;
}

int differing(const cv::Mat& a, const cv::Mat& b) {
  return a.size() == b.size() ? cv::countNonZero(a != b) : -1;
}

}  // namespace oncoscale::test
