#include <gtest/gtest.h>
#include <hwy/targets.h>
#include <opencv2/imgproc.hpp>

#include "core/random.hpp"
#include "edge/pyramid.hpp"
#include "tests/support/plain_edges.hpp"
#include "tests/support/slides.hpp"

namespace oncoscale::test {
namespace {

edge::Ridges run_whole(const io::Image& image, double sigma, edge::Thresholds thresholds,
                       edge::Gradient* gradient = nullptr) {
  edge::Canny canny(sigma);
  const auto halo = static_cast<int>(canny.halo());
  io::Image window(whole(image.size).grown(halo).size());
  cv::copyMakeBorder(io::as_mat(image), io::as_mat(window.view()), halo, halo, halo, halo,
                     cv::BORDER_REFLECT_101);
  return canny.run(window.view(), thresholds, gradient);
}

TEST(Canny, RidgesAreThePlainOnesOnEveryInstructionSet) {
  int64_t weak = 0;
  int64_t strong = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    Random random(seed);
    const io::Image image = tissue_image({1 + random.below(seed < 5 ? 3 : 200), 1 + random.below(70)}, seed);
    const double sigma = seed == 39 ? edge::kGreatestSigma : random.uniform(edge::kLeastSigma, 3);
    const edge::Thresholds thresholds{static_cast<float>(random.uniform(0, 4)),
                                      static_cast<float>(random.uniform(4, 20))};
    const cv::Mat1b wanted = plain_ridges(image, sigma, thresholds);
    for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
      hwy::SetSupportedTargetsForTest(target);
      const edge::Ridges ridges = run_whole(image, sigma, thresholds);
      EXPECT_EQ(differing(edge::to_bytes(ridges.weak), wanted > 0), 0)
          << seed << " " << hwy::TargetName(target);
      EXPECT_EQ(differing(edge::to_bytes(ridges.strong), wanted > 1), 0)
          << seed << " " << hwy::TargetName(target);
      EXPECT_EQ(ridges.weak.count(), cv::countNonZero(wanted)) << "no bit lies past a row's end";
    }
    hwy::SetSupportedTargetsForTest(0);
    weak += cv::countNonZero(wanted == 1);
    strong += cv::countNonZero(wanted == 2);
  }
  EXPECT_GT(std::min(weak, strong), 2000);
}

TEST(Canny, TheGradientIsTheStructureMatrixsGreaterEigenpair) {
  const io::Image image = tissue_image({75, 60});
  edge::Gradient gradient;
  run_whole(image, 2, {}, &gradient);
  cv::Mat3d smooth;
  io::as_mat(image).convertTo(smooth, CV_64F);
  cv::GaussianBlur(smooth, smooth, {15, 15}, 2);
  cv::Mat3d dx;
  cv::Mat3d dy;
  cv::Sobel(smooth, dx, CV_64F, 1, 0, 1, 0.5);
  cv::Sobel(smooth, dy, CV_64F, 0, 1, 1, 0.5);
  int directed = 0;
  for (int i = 0; i < image.size.area(); ++i) {
    cv::Vec2d values;
    cv::Matx22d vectors;
    cv::eigen(cv::Matx22d(dx(i).dot(dx(i)), dx(i).dot(dy(i)), dx(i).dot(dy(i)), dy(i).dot(dy(i))), values,
              vectors);
    ASSERT_NEAR(gradient.magnitude[i], std::sqrt(values[0]), 1e-3) << i;
    if (values[0] - values[1] < 1) continue;
    ++directed;
    ASSERT_NEAR(
        std::remainder(gradient.degrees[i] - std::atan2(vectors(0, 1), vectors(0, 0)) * 180 / CV_PI, 180), 0,
        0.01)
        << i;
    ASSERT_TRUE(gradient.degrees[i] >= 0 && gradient.degrees[i] <= 180) << i;
  }
  EXPECT_GT(directed, 2000);
}

TEST(Canny, ColoursOfEqualBrightnessMeetInALineOnePixelWide) {
  for (const bool upright : {true, false}) {
    io::Image image({40, 40});
    io::fill(image.view(), {200, 60, 100});
    io::fill(image.view().part(upright ? Rect{20, 0, 20, 40} : Rect{0, 20, 40, 20}), {43, 140, 100});
    cv::Mat1b grey;
    cv::cvtColor(io::as_mat(image), grey, cv::COLOR_RGB2GRAY);
    ASSERT_EQ(grey(0, 0), grey(39, 39));
    const cv::Mat1b edges = edge::to_bytes(run_whole(image, 2, {5, 20}).strong);
    EXPECT_EQ(cv::countNonZero(edges), 40);
    EXPECT_EQ(cv::countNonZero(upright ? edges.colRange(19, 21) : edges.rowRange(19, 21)), 40);
  }
}

}  // namespace
}  // namespace oncoscale::test
