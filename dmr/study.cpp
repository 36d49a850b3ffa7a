#include "dmr/study.hpp"

#include <bit>
#include <map>

#include "core/random.hpp"
#include "dmr/contigs.hpp"

namespace oncoscale::dmr {

namespace {

/// The part of a margin in which a piece may end; the rest is for windows that start before that.
constexpr int64_t kCutBases = kMarginBases - 4096;
constexpr int64_t kFewestCallsToTellApart = 50;

/// Which offsets any sample has, and each one's place among them. It needs no sorting.
class Offsets {
 public:
  explicit Offsets(const std::vector<PackedCall>& calls) {
    for (const PackedCall& call : calls) {
      if (call.offset / 64U >= bits_.size()) bits_.resize(call.offset / 64 + 1);
      bits_[call.offset / 64] |= std::uint64_t{1} << call.offset % 64;
    }
    for (int64_t word = 0; word < std::ssize(bits_); ++word) {
      before_.push_back(static_cast<std::int32_t>(all.size()));
      for (std::uint64_t bits = bits_[word]; bits != 0; bits &= bits - 1)
        all.push_back(64 * word + std::countr_zero(bits));
    }
  }

  [[nodiscard]] int64_t place(std::uint32_t offset) const {
    return before_[offset / 64] + std::popcount(bits_[offset / 64] & ((std::uint64_t{1} << offset % 64) - 1));
  }

  std::vector<int64_t> all;

 private:
  std::vector<std::uint64_t> bits_;
  std::vector<std::int32_t> before_;
};

/// The middle of the widest gap in the margin that starts at `start`.
int64_t cut_after(const Sites& sites, int64_t start) {
  std::pair<int64_t, int64_t> widest{-1, 0};
  int64_t last = start;
  for (int64_t site = sites.find(start); last < start + kCutBases; ++site) {
    const int64_t next =
        std::min(start + kCutBases, site < sites.size() ? sites.positions[site] : kMaxPosition * 2);
    widest = std::max(widest, {next - last, (last + next + 1) / 2});
    last = next;
  }
  return widest.second;
}

/// A cytosine on the reverse strand joins the one before it. Where no file gives strands, neighbours are
/// paired.
void fold(Sites& sites, const std::vector<Strand>& strands) {
  Sites folded{sites.samples, sites.cases, sites.contig, sites.begin, sites.end};
  for (int64_t site = 0; site < sites.size(); ++site) {
    const int64_t position = sites.positions[site];
    const bool follows = !folded.positions.empty() && folded.positions.back() == position - 1;
    if (!follows || strands[site] == Strand::forward) {
      folded.positions.push_back(strands[site] == Strand::reverse && position > 0 ? position - 1 : position);
      folded.counts.resize(folded.counts.size() + sites.samples);
    }
    for (int64_t i = 0; i < sites.samples; ++i)
      std::span(folded.counts).last(sites.samples)[i] += sites.at(site)[i];
  }
  sites = std::move(folded);
}

void count_unshared(const Sites& sites, int64_t end, std::span<Study::Oddities> oddities) {
  const auto covers = [](const Counts& counts) { return counts.coverage > 0; };
  for (int64_t site = 0; site < end; ++site) {
    const std::span row = sites.at(site);
    const auto first = std::ranges::find_if(row, covers);
    if (first != row.end() && std::none_of(first + 1, row.end(), covers))
      ++oddities[first - row.begin()].unshared;
  }
}

}  // namespace

Study::Study(std::vector<Sample> samples, std::vector<Spill> spills, SiteRules rules)
    : samples_(std::move(samples)), spills_(std::move(spills)), rules_(rules) {
  std::map<std::uint64_t, std::size_t> by_hash;
  std::map<std::string, std::pair<Spill::Contig, int64_t>, ContigOrder> by_key;
  for (std::size_t i = 0; i < spills_.size(); ++i) {
    const auto [first, is_new] = by_hash.try_emplace(spills_[i].totals.hash, i);
    if (!is_new && spills_[i].totals.calls >= kFewestCallsToTellApart) {
      fail<UsageError>("a sample is given twice: {} ({}) has the very same calls as {} ({})",
                       samples_[i].name, samples_[i].path, samples_[first->second].name,
                       samples_[first->second].path);
    }
    for (const Spill::Contig& contig : spills_[i].contigs) {
      Spill::Contig& known = by_key.try_emplace(contig_key(contig.name), contig, 0).first->second.first;
      known.first = std::min(known.first, contig.first);
      known.last = std::max(known.last, contig.last);
    }
  }
  for (auto& [key, entry] : by_key) {
    entry.second = std::ssize(contigs_);
    contigs_.push_back(entry.first);
  }

  std::map<std::pair<int64_t, int64_t>, std::vector<std::pair<int64_t, int64_t>>> by_place;
  for (int64_t i = 0; i < std::ssize(spills_); ++i) {
    for (int64_t number = 0; const Spill::Chunk& chunk : spills_[i].chunks)
      by_place[{by_key.at(contig_key(spills_[i].contigs[chunk.contig].name)).second, chunk.stretch}]
          .emplace_back(i, number++);
  }
  for (auto& [place, chunks] : by_place) {
    Piece& piece = pieces_.emplace_back(Piece{place.first, place.second});
    for (const auto& [sample, chunk] : chunks) piece.calls += spills_[sample].chunks[chunk].calls;
    chunks_.push_back(std::move(chunks));
  }
}

int64_t Study::piece_at(int64_t contig, int64_t position) const {
  const auto place = [](const Piece& piece) { return std::pair(piece.contig, piece.stretch); };
  return std::ranges::lower_bound(pieces_, std::pair(contig, position / kStretchBases), {}, place) -
         pieces_.begin();
}

Sites Study::load(int64_t piece, std::span<Oddities> oddities) const {
  std::vector<PackedCall> calls;
  calls.reserve(pieces_.at(piece).calls);
  for (const auto& [sample, chunk] : chunks_[piece]) {
    const Spill& spill = spills_[sample];
    if (!Spill::read(io::InputFile(spill.file), spill.chunks[chunk], calls))
      fail("{} is damaged; run the same command again", spill.file.string());
  }
  const Offsets offsets(calls);
  const int64_t start = pieces_[piece].stretch * kStretchBases;
  Sites sites{std::ssize(samples_), cases(), pieces_[piece].contig};
  for (const int64_t offset : offsets.all) sites.positions.push_back(start + offset);
  sites.begin = start == 0 ? 0 : cut_after(sites, start);
  sites.end = cut_after(sites, start + kStretchBases);

  sites.counts.resize(sites.size() * sites.samples);
  std::vector<Strand> strands(sites.size());
  const PackedCall* call = calls.data();
  for (const auto& [sample, chunk] : chunks_[piece]) {
    const float divisor = spills_[sample].reading.has_counts ? 1 : kLevelSteps / kNominalCoverage;
    for (const PackedCall* const last = call + spills_[sample].chunks[chunk].calls; call != last; ++call) {
      const int64_t site = offsets.place(call->offset);
      Counts& counts = sites.counts[site * sites.samples + sample];
      if (counts.coverage > 0 && call->offset < kStretchBases && !oddities.empty())
        ++oddities[sample].repeated;
      counts +=
          {static_cast<float>(call->methylated) / divisor, static_cast<float>(call->coverage) / divisor};
      strands[site] = std::max(strands[site], static_cast<Strand>(call->strand));
    }
  }
  if (!oddities.empty()) count_unshared(sites, sites.find(start + kStretchBases), oddities);
  if (rules_.fold_strands) fold(sites, strands);
  for (int64_t i = 0; rules_.least_coverage > 1 && i < std::ssize(sites.counts); ++i) {
    if (spills_[i % sites.samples].reading.has_counts &&
        sites.counts[i].coverage < static_cast<float>(rules_.least_coverage))
      sites.counts[i] = {};
  }
  if (rules_.least_coverage > 1)
    sites.keep([&](int64_t site) { return std::ranges::any_of(sites.at(site), &Counts::coverage); });
  return sites;
}

std::vector<Sites> Study::load_some(int64_t sites) const {
  constexpr int64_t kFewestParts = 8;
  const int64_t each = std::ssize(pieces_) > kFewestParts ? sites / kFewestParts : sites;
  std::vector<Sites> parts;
  for (int64_t i = 0; i < std::ssize(pieces_) && sites > 0; ++i) {
    Sites& part = parts.emplace_back(load(shuffled(i, std::ssize(pieces_), 0)));
    int64_t shared = 0;
    part.keep([&](int64_t site) {
      if (part.positions[site] < part.begin || part.positions[site] >= part.end || shared == each)
        return false;
      const auto [cases, controls] = part.pooled(site);
      return cases.coverage > 0 && controls.coverage > 0 && ++shared > 0;
    });
    part.positions.shrink_to_fit();
    part.counts.shrink_to_fit();
    if (shared == 0) parts.pop_back();
    sites -= shared;
  }
  return parts;
}

}  // namespace oncoscale::dmr
