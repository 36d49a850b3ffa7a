#pragma once

// Colour Canny in plain loops, in one pass over a whole image.
#include <opencv2/core.hpp>

#include "edge/canny.hpp"

namespace oncoscale::test {

/// 0, or 1 for a weak ridge, or 2 for a strong one.
cv::Mat1b plain_ridges(const io::Image& image, double sigma, edge::Thresholds thresholds);
/// 255 for the ridges that a flood from the strong ones reaches.
cv::Mat1b plain_hysteresis(const cv::Mat1b& ridges);

/// How many pixels differ; -1 if the sizes do.
int differing(const cv::Mat& a, const cv::Mat& b);

}  // namespace oncoscale::test
