#include <gmock/gmock.h>

#include <numbers>

#include "dmr/dhunter.hpp"
#include "dmr/scan.hpp"
#include "tests/support/studies.hpp"

namespace oncoscale::test {
namespace {

std::vector<dmr::Region> called(const dmr::Sites& sites) {
  const dmr::ScanOptions options;
  dmr::Regions regions;
  const double tests = dmr::scan(sites, dmr::learn_noise({sites}, options.widest_gap), options, regions);
  dmr::assign_q(regions.list, tests);
  std::erase_if(regions.list, [](const dmr::Region& region) { return region.q > 0.05; });
  return regions.list;
}

TEST(Scan, FindsPlantedRegionsWithTheirSignsAndEnds) {
  for (const int each : {2, 3, 8}) {
    const MadeStudy study({.cases = each, .regions = 40});
    const std::vector<dmr::Region> found = called(study.sites);
    int exact = 0;
    for (const dmr::Region& truth : study.planted) {
      const auto match = std::ranges::find_if(found, [&](const dmr::Region& region) {
        return region.begin < truth.end && truth.begin < region.end;
      });
      ASSERT_NE(match, found.end()) << each << " " << truth.begin;
      EXPECT_GT(match->difference() * truth.statistic, 0.3);
      exact += match->begin == truth.begin && match->end == truth.end ? 1 : 0;
    }
    EXPECT_GE(exact, 22) << each;
    EXPECT_LE(found.size(), 48) << each;
  }
}

TEST(Scan, NeitherDepthNorDifferencesBetweenIndividualsPassForADifference) {
  for (StudyPlan plan : {StudyPlan{},
                         {.cases = 2},
                         {.case_depth = 3, .control_depth = 40},
                         {.drift = 0.8},
                         {.cases = 2, .controls = 20, .drift = 0.8}}) {
    int with_calls = 0;
    for (plan.seed = 1; plan.seed <= 10; ++plan.seed)
      with_calls += called(MadeStudy(plan).sites).empty() ? 0 : 1;
    EXPECT_LE(with_calls, 2) << plan.cases << " " << plan.case_depth << " " << plan.drift;
  }
}

TEST(Scan, SwappingTheGroupsChangesOnlyTheSign) {
  dmr::Sites sites = MadeStudy({.regions = 10}).sites;
  const std::vector<dmr::Region> first = called(sites);
  for (auto site = sites.counts.begin(); site != sites.counts.end(); site += sites.samples)
    std::reverse(site, site + sites.samples);
  const std::vector<dmr::Region> second = called(sites);
  ASSERT_EQ(first.size(), second.size());
  for (std::size_t i = 0; i < first.size(); ++i) {
    EXPECT_EQ(std::pair(first[i].begin, first[i].end), std::pair(second[i].begin, second[i].end));
    EXPECT_NEAR(first[i].difference(), -second[i].difference(), 1e-6);
    EXPECT_NEAR(first[i].statistic, -second[i].statistic, 1e-3);
  }
}

TEST(Scan, QValuesAreBenjaminiAndHochbergs) {
  std::vector<dmr::Region> regions{{.p = 0.04}, {.p = 0.001}, {.p = 0.03}};
  dmr::assign_q(regions, 10);
  EXPECT_DOUBLE_EQ(regions[0].q, 0.4 / 3);
  EXPECT_DOUBLE_EQ(regions[1].q, 0.01);
  EXPECT_DOUBLE_EQ(regions[2].q, 0.4 / 3);
}

TEST(Dhunter, TheSparseTransformIsTheDenseOne) {
  const dmr::Sites sites = MadeStudy({.cpgs = 500}).sites;
  const int64_t origin = sites.positions[0];
  for (int64_t sample = 0; sample < sites.samples; ++sample) {
    std::vector<double> dense(round_up(sites.positions.back() + 1 - origin, int64_t{1024}));
    for (int64_t site = 0; site < sites.size(); ++site)
      dense[sites.positions[site] - origin] =
          sites.at(site)[sample].coverage > 0 ? sites.at(site)[sample].level() : 0;
    for (int level = 1; level <= 10; ++level) {
      for (std::size_t i = 0; i < dense.size() / 2; ++i)
        dense[i] = (dense[2 * i] + dense[2 * i + 1]) / std::numbers::sqrt2;
      dense.resize(dense.size() / 2);
      const dmr::SparseSignals signals = dmr::to_signals(sites, origin, level);
      const auto coefficients = dmr::haar_on_processor(signals);
      std::vector<double> sparse(dense.size());
      for (std::size_t i = 0; i + 1 < signals.starts.size(); ++i)
        sparse.at((sites.positions[signals.starts[i]] - origin) >> level) =
            coefficients[i * sites.samples + sample].value;
      ASSERT_THAT(sparse, testing::Pointwise(testing::DoubleNear(1e-5), dense)) << level;
    }
  }
}

}  // namespace
}  // namespace oncoscale::test
