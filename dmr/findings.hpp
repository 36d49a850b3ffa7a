#pragma once

#include "dmr/genes.hpp"
#include "dmr/study.hpp"

namespace oncoscale::dmr {

/// All that the outputs and the report are made of.
struct Findings {
  const Study& study;
  const Genes* genes = nullptr;
  Regions candidates;
  std::vector<std::size_t> called;  ///< among those, in order
  bool has_p = true;
  int64_t shared_sites = 0;  ///< that both groups cover
  std::vector<std::string> warnings;
  std::vector<std::vector<std::string>> sample_warnings;

  [[nodiscard]] const std::string& contig_of(const Region& region) const {
    return study.contigs()[region.contig].name;
  }
  [[nodiscard]] std::pair<const Gene*, int64_t> gene_near(const Region& region) const {
    return genes == nullptr ? std::pair<const Gene*, int64_t>()
                            : genes->nearest(contig_of(region), region.begin, region.end);
  }
};

}  // namespace oncoscale::dmr
