#include "tiling/ingest/timeline.hpp"

#include <nlohmann/json.hpp>

#include <cmath>

#include "core/text.hpp"

namespace oncoscale::tiling {
namespace {

constexpr double kSameBarSeconds = 0.005;

const char* name_of(Timeline::Kind kind) {
  return kind == Timeline::Kind::transfer ? "transfer" : "transformation";
}

}  // namespace

void Timeline::add(Kind kind, int thread, int64_t input, double start) {
  const std::lock_guard lock(mutex_);
  std::vector<Bar>& bars = rows_[{0, kind, thread}];
  if (!bars.empty() && bars.back().input == input && start - bars.back().end < kSameBarSeconds) {
    bars.back().end = now();
    return;
  }
  if (std::ssize(bars) > std::max<int64_t>(2, most_bars_ / std::ssize(rows_))) {
    // Each bar grows to twice the mean length, so early ones are no coarser than late ones.
    const double longest = 2 * now() / static_cast<double>(bars.size());
    std::vector<Bar> merged;
    for (const Bar& bar : bars) {
      if (merged.empty() || bar.start - merged.back().start > longest) {
        merged.push_back(bar);
      } else {
        merged.back() = {merged.back().input == bar.input ? bar.input : -1, merged.back().start, bar.end};
      }
    }
    bars = std::move(merged);
  }
  bars.push_back({input, start, now()});
}

void Timeline::gather(const mpi::Comm& comm) {
  Packer mine;
  for (const auto& [row, bars] : rows_) mine.put(Row{comm.rank(), row.kind, row.thread}, bars);
  for (const Bytes& bytes : comm.gather(mine.take())) {
    for (Unpacker fields(bytes); !fields.done();)
      rows_.insert({fields.get<Row>(), fields.get<std::vector<Bar>>()});
  }
}

void Timeline::draw(io::Report& report, const std::vector<io::Input>& inputs) const {
  if (rows_.empty()) return;
  std::vector<io::Report::Track> tracks;
  for (const auto& [row, bars] : rows_) {
    tracks.push_back({fmt::format("rank {}, {} {}", row.rank, name_of(row.kind), row.thread + 1),
                      row.kind == Kind::transformation});
    for (const Bar& bar : bars) {
      tracks.back().bars.push_back(
          {bar.start, bar.end,
           fmt::format("{}: {:.2f} s", bar.input < 0 ? "several slides" : inputs[bar.input].name,
                       bar.end - bar.start)});
    }
  }
  report.heading("Timeline");
  report.paragraph(
      "A row for each thread, in this run. Transfers are orange and transformations purple; point at a bar "
      "for its slide.");
  report.timeline(tracks);
}

io::Json Timeline::to_json() const {
  const auto rounded = [](double seconds) { return std::round(seconds * 1e4) / 1e4; };
  io::Json json = io::Json::array();
  for (const auto& [row, bars] : rows_) {
    io::Json list = io::Json::array();
    for (const Bar& bar : bars) list.push_back({bar.input, rounded(bar.start), rounded(bar.end)});
    json.push_back({{"rank", row.rank}, {"kind", name_of(row.kind)}, {"thread", row.thread}, {"bars", list}});
  }
  return json;
}

}  // namespace oncoscale::tiling
