// The scheduler on more ranks than any test can start. The clock is simulated, so these do not depend on
// timing.
#include <gtest/gtest.h>

#include "benchmarks/simulation.hpp"

namespace oncoscale::simulation {
namespace {

/// Like a real job's, but with a tenth of the tiles at ten times the cost, which is harder to share.
constexpr Costs kCosts{.tile = 0.05,
                       .survey_tile = 1e-3,
                       .survey_slide = 5e-3,
                       .write_tile = 4e-3,
                       .write_slide = 0.01,
                       .segment = 5e-4,
                       .open = 1e-3,
                       .message = 2e-5,
                       .serial_slide = 1e-4,
                       .launch = 0.4};

TEST(SimulatedScale, AThousandRanksWithStragglersAreKeptBusy) {
  EXPECT_GT(simulate(skewed_cohort(10'000, 160, 1), 1024, kCosts, 1).efficiency, 0.95);
}

TEST(SimulatedScale, OneRankLosesNothingAndASlowRootLosesMuch) {
  const std::vector<Slide> cohort = skewed_cohort(300, 160, 2);
  EXPECT_NEAR(simulate(cohort, 1, kCosts, 2).efficiency, 1, 0.01);
  Costs slow = kCosts;
  slow.message = 0.02;
  EXPECT_LT(simulate(cohort, 64, slow, 2).efficiency, 0.6);
}

}  // namespace
}  // namespace oncoscale::simulation
