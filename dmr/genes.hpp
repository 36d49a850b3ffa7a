#pragma once

#include <map>

#include "core/geometry.hpp"
#include "io/file.hpp"

namespace oncoscale::dmr {

struct Gene {
  int64_t begin = 0, end = 0;  ///< from 0, and half open
  std::string name, id;
};

class Genes {
 public:
  /// From GTF or GFF3, gzipped or not. Without rows for genes, each spans the rows that have its gene_id.
  explicit Genes(const io::fs::path& file);

  [[nodiscard]] int64_t size() const;
  [[nodiscard]] bool has(const std::string& contig) const;
  /// With how many bases it is away, which is 0 if they overlap. Null if the contig has no genes.
  [[nodiscard]] std::pair<const Gene*, int64_t> nearest(const std::string& contig, int64_t begin,
                                                        int64_t end) const;

 private:
  struct Contig {
    std::vector<Gene> genes;            // by start
    std::vector<std::size_t> furthest;  // of each and those before it, the one that ends last
  };

  std::map<std::string, Contig> contigs_;  // by key
};

}  // namespace oncoscale::dmr
