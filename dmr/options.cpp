#include "dmr/options.hpp"

#include <nlohmann/json.hpp>

namespace oncoscale::dmr {

io::Json describe(const DmrOptions& options) {
  io::Json settings{{"method", options.dhunter ? "dhunter" : "scan"},
                    {"signal", options.signal == Signal::mc ? "mc" : "hmc"},
                    {"strands", options.rules.fold_strands ? "fold" : "keep"},
                    {"min_coverage", options.rules.least_coverage}};
  if (const auto& rule = options.dhunter) {
    settings.update({{"level", rule->level},
                     {"threshold", rule->threshold},
                     {"density", rule->density},
                     {"min_samples", rule->samples}});
  } else {
    settings.update({{"fdr", options.fdr},
                     {"min_difference", options.scan.least_difference},
                     {"min_cpgs", options.scan.fewest_cpgs},
                     {"max_gap", options.scan.widest_gap}});
  }
  return settings;
}

}  // namespace oncoscale::dmr
