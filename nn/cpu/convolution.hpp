#pragma once

#include <memory>

#include "nn/cpu/row_ops.hpp"

namespace oncoscale::nn {

/// One layer's weights in the layouts that oneDNN's kernels ask for, shared by every thread.
class ConvWeights {
 public:
  explicit ConvWeights(const Conv& conv);
  ~ConvWeights();

 private:
  friend class CpuConvolution;
  struct State;
  std::unique_ptr<State> state_;
};

/// A oneDNN convolution that makes a fixed number of rows of a fixed width, on the calling thread alone.
class CpuConvolution {
 public:
  CpuConvolution(ConvWeights& weights, const Rows& in, const Rows& out, int64_t out_rows);
  ~CpuConvolution();

  void run(const Rows& in, const Rows& out);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace oncoscale::nn
