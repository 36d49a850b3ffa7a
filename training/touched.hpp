#pragma once

#include <span>

#include "nn/train/graph.hpp"

namespace oncoscale::training {

/// The parameters that a step reads and changes: all but a table, and of that some rows. Positions count from
/// the start of a slice, which may be all of the parameters.
class Touched {
 public:
  struct Run {
    int64_t begin = 0, end = 0;
  };

  /// `rows` is in order.
  Touched(const nn::Parameters& parameters, std::span<const std::int32_t> rows, Run slice);
  Touched(const nn::Parameters& parameters, std::span<const std::int32_t> rows)
      : Touched(parameters, rows, {0, std::ssize(parameters.values)}) {}

  [[nodiscard]] const std::vector<Run>& runs() const { return runs_; }
  [[nodiscard]] int64_t size() const { return size_; }

  /// Between a slice and its touched values laid end to end.
  void gather(std::span<const float> slice, std::vector<float>& packed) const;
  void scatter(std::span<const float> packed, std::span<float> slice) const;

 private:
  std::vector<Run> runs_;
  int64_t size_ = 0;
};

}  // namespace oncoscale::training
