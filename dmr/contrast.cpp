#include "dmr/contrast.hpp"

#include <cmath>

namespace oncoscale::dmr {

Contrast::Contrast(const Sites& sites, double dispersion, int64_t widest_gap)
    : samples_(sites.samples), cases_(sites.cases), sums_(1), residuals_((sites.size() + 1) * samples_) {
  std::vector<double> weights(samples_);
  std::vector<double> levels(samples_);
  for (int64_t site = sites.find(sites.begin); site < sites.size() && sites.positions[site] < sites.end;
       ++site) {
    std::array<double, 2> totals{};
    std::array<double, 2> means{};
    for (int64_t i = 0; const Counts& counts : sites.at(site)) {
      weights[i] = weight_of(counts.coverage, dispersion);
      levels[i] = counts.coverage > 0 ? counts.level() : 0;
      totals[i < cases_ ? 0 : 1] += weights[i];
      means[i < cases_ ? 0 : 1] += weights[i] * levels[i];
      ++i;
    }
    if (totals[0] == 0 || totals[1] == 0) continue;
    const double pooled = (means[0] + means[1] + 0.5) / (totals[0] + totals[1] + 1);
    const double deviation = std::sqrt(pooled * (1 - pooled));
    const double weight = totals[0] * totals[1] / (totals[0] + totals[1]);
    means = {means[0] / totals[0], means[1] / totals[1]};

    Sums sums = sums_.back();
    const double* const before = &residuals_[size() * samples_];
    double* const after = &residuals_[(size() + 1) * samples_];
    for (int64_t i = 0; i < samples_; ++i) {
      const int group = i < cases_ ? 0 : 1;
      const double share = weights[i] / totals[group];
      after[i] = before[i];
      if (share == 0 || share == 1) continue;
      after[i] += weight * share * (levels[i] - means[group]) / (deviation * std::sqrt(1 - share));
      sums.expected[group] += weight * weight * share / totals[group];
    }
    sums.score += weight * (means[0] - means[1]) / deviation;
    sums.weight += weight;
    sums.spread += weight * deviation;
    sums.cases += weight * means[0];
    sums.controls += weight * means[1];
    sums_.push_back(sums);

    if (positions_.empty() || sites.positions[site] - positions_.back() > widest_gap)
      runs_.emplace_back(size(), size());
    ++runs_.back().second;
    positions_.push_back(sites.positions[site]);
  }
}

Contrast::Scatter Contrast::scatter(int64_t first, int64_t last) const {
  double squares = 0;
  std::array<int, 2> differing{};
  for (int64_t i = 0; i < samples_; ++i) {
    const double residual = residuals_[last * samples_ + i] - residuals_[first * samples_ + i];
    squares += residual * residual;
    differing[i < cases_ ? 0 : 1] += residual != 0 ? 1 : 0;
  }
  const std::array<double, 2> expected = sums(first, last).expected;
  double known = 0;
  double doubt = 0;
  for (int group = 0; group < 2; ++group) {
    if (differing[group] < 2) continue;
    known += expected[group];
    doubt += expected[group] * expected[group] / (differing[group] - 1);
  }
  return doubt > 0 ? Scatter{squares / (expected[0] + expected[1]), known * known / doubt} : Scatter();
}

}  // namespace oncoscale::dmr
