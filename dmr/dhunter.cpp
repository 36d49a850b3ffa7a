#include "dmr/dhunter.hpp"

#include <array>
#include <cmath>

namespace oncoscale::dmr {

namespace {

int64_t first_own_site(const Sites& sites, int64_t origin, int64_t width) {
  return sites.find(origin + round_up(sites.begin - origin, width));
}

int64_t window_start(int64_t position, int64_t origin, int64_t width) {
  return origin + round_up(position + 1 - origin, width) - width;
}

}  // namespace

SparseSignals to_signals(const Sites& sites, int64_t origin, int level) {
  const int64_t width = int64_t{1} << level;
  SparseSignals signals{sites.samples, 1 / std::sqrt(static_cast<float>(width))};
  const int64_t first = first_own_site(sites, origin, width);
  const int64_t last = sites.find(origin + round_up(sites.end - origin, width));
  for (int64_t site = first, end = -width; site < last; ++site) {
    if (sites.positions[site] >= end) {
      signals.starts.push_back(static_cast<std::int32_t>(site - first));
      end = window_start(sites.positions[site], origin, width) + width;
    }
    for (const Counts& counts : sites.at(site))
      signals.levels.push_back(counts.coverage > 0 ? counts.level() : -1);
  }
  signals.starts.push_back(static_cast<std::int32_t>(last - first));
  return signals;
}

int64_t hunt(const Sites& sites, int64_t origin, const DhunterOptions& options, std::optional<int> gpu,
             Regions& regions) {
  const int64_t width = int64_t{1} << options.level;
  const SparseSignals signals = to_signals(sites, origin, options.level);
  const std::vector<Coefficient> coefficients = gpu ? haar_on_gpu(signals, *gpu) : haar_on_processor(signals);
  const auto needed = [&](int64_t size) {
    return std::max(1.0, std::floor(static_cast<double>(size) * options.samples / 100));
  };
  const int64_t first = first_own_site(sites, origin, width);
  int64_t tested = 0;
  for (int64_t window = 0; window + 1 < std::ssize(signals.starts); ++window) {
    const int64_t site = first + signals.starts[window];
    const int64_t begin = window_start(sites.positions[site], origin, width);
    std::array<double, 2> sums{};
    std::array<double, 2> counting{};
    for (int64_t i = 0; i < sites.samples; ++i) {
      const Coefficient& coefficient = coefficients[window * sites.samples + i];
      // As in that tool, a site on the window's first base adds to its sum, but not to its density.
      const int uncounted = sites.positions[site] == begin && sites.at(site)[i].coverage > 0 ? 1 : 0;
      if (100 * (coefficient.sites - uncounted) < static_cast<double>(width) * options.density) continue;
      sums[i < sites.cases ? 0 : 1] += coefficient.value;
      ++counting[i < sites.cases ? 0 : 1];
    }
    if (counting[0] < needed(sites.cases) || counting[1] < needed(sites.samples - sites.cases)) continue;
    ++tested;
    const double difference = sums[0] / counting[0] - sums[1] / counting[1];
    if (std::abs(difference) <= options.threshold) continue;

    regions.add({sites.contig, std::max<int64_t>(0, begin), begin + width,
                 signals.starts[window + 1] - signals.starts[window], 0, 0, difference},
                sites);
  }
  return tested;
}

Regions join_touching(const Regions& regions, int64_t cases) {
  Regions joined;
  for (std::size_t i = 0; i < regions.list.size(); ++i) {
    const Region& region = regions.list[i];
    const std::span<const Counts> counts = regions.counts_of(i);
    if (joined.list.empty() || joined.list.back().contig != region.contig ||
        joined.list.back().end != region.begin) {
      joined.list.push_back({region.contig, region.begin, 0, 0, 0, 0, region.statistic});
      joined.counts.resize(joined.counts.size() + counts.size());
    }
    Region& whole = joined.list.back();
    whole.end = region.end;
    whole.cpgs += region.cpgs;
    std::array<Counts, 2> groups{};
    for (int64_t sample = 0; Counts & sum : std::span(joined.counts).last(counts.size())) {
      sum += counts[sample];
      groups[sample++ < cases ? 0 : 1] += sum;
    }
    whole.case_mean = groups[0].level();
    whole.control_mean = groups[1].level();
  }
  return joined;
}

}  // namespace oncoscale::dmr
