// The scheduler on more ranks than any test can start. The clock is simulated, so these do not depend on
// timing.
#include <gtest/gtest.h>

#include "benchmarks/simulation.hpp"

namespace oncoscale::simulation {
namespace {

/// Like a real job's, but with fewer and dearer tiles, which are harder to share.
Costs usual_costs() {
  return {.tile = 0.1,
          .survey = {{{0, 0.01}, {100, 0.1}, {400, 0.2}}},
          .write = {{{0, 0.01}, {100, 0.6}}},
          .segment = 5e-4,
          .open = 1e-3,
          .message = 2e-5,
          .serial_slide = 1e-4,
          .launch = 0.4};
}

TEST(SimulatedScale, AThousandRanksWithStragglersAreKeptBusy) {
  EXPECT_GT(simulate(skewed_cohort(10'000, 100, 1), 1024, usual_costs(), 1).efficiency, 0.95);
}

TEST(SimulatedScale, OneRankLosesNothingAndASlowRootLosesMuch) {
  const std::vector<Slide> cohort = skewed_cohort(300, 100, 2);
  EXPECT_NEAR(simulate(cohort, 1, usual_costs(), 2).efficiency, 1, 0.01);
  Costs slow = usual_costs();
  slow.message = 0.02;
  EXPECT_LT(simulate(cohort, 64, slow, 2).efficiency, 0.6);
}

}  // namespace
}  // namespace oncoscale::simulation
