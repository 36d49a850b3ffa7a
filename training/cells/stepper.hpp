#pragma once

#include "training/nuclei/task.hpp"

namespace oncoscale::training {

/// The detector's peaks over this are candidates, in training as in `segment`.
constexpr float kCandidateThreshold = 0.15F;

/// A step runs the detector on some crops, and then the second network on the patches round its own peaks, so
/// that the second learns from the very mistakes that it will be given.
///
/// The parameters are the detector's and then the second network's. With a `fixed` detector, which must be
/// ready to run, they are only the second's. A nucleus that is only a dot is taught the outline that `second`
/// gave it at the start, with `earlier_weight` times the weight of an annotated one. All that the stepper is
/// given must outlive it.
std::unique_ptr<Stepper> make_cell_stepper(const NucleusTask& detector, nn::Backend* fixed,
                                           const nn::Graph& second, float earlier_weight,
                                           nn::Executor& executor, int64_t batch);

}  // namespace oncoscale::training
