#include "training/touched.hpp"

namespace oncoscale::training {

Touched::Touched(const nn::Parameters& parameters, std::span<const std::int32_t> rows, Run slice) {
  const auto add = [&](int64_t begin, int64_t end) {
    const Run run{std::max(begin, slice.begin) - slice.begin, std::min(end, slice.end) - slice.begin};
    if (run.begin >= run.end) return;
    size_ += run.end - run.begin;
    if (runs_.empty() || runs_.back().end != run.begin) runs_.push_back(run);
    runs_.back().end = run.end;
  };
  const int64_t table = parameters.table_at();
  add(0, table);
  for (const int64_t row : rows)
    add(table + row * parameters.row_width, table + (row + 1) * parameters.row_width);
}

void Touched::gather(std::span<const float> slice, std::vector<float>& packed) const {
  packed.clear();
  for (const Run& run : runs_)
    packed.insert(packed.end(), slice.begin() + run.begin, slice.begin() + run.end);
}

void Touched::scatter(std::span<const float> packed, std::span<float> slice) const {
  for (const Run& run : runs_) {
    std::ranges::copy(packed.first(run.end - run.begin), slice.begin() + run.begin);
    packed = packed.subspan(run.end - run.begin);
  }
}

}  // namespace oncoscale::training
