#pragma once

#include <span>
#include <string>
#include <vector>

#include "nn/train/graph.hpp"
#include "training/touched.hpp"

namespace oncoscale::training {

enum class Method { adam, sgd, rmsprop, adadelta, adagrad };
inline const std::vector<std::string> kMethodNames{"adam", "sgd", "rmsprop", "adadelta", "adagrad"};

enum class Schedule {
  cosine,  ///< up from nothing over the first twentieth of the run, then down to nothing
  step,    ///< a tenth after half of the run, and a hundredth after three quarters
  constant
};
inline const std::vector<std::string> kScheduleNames{"cosine", "step", "constant"};

/// Parameters, or a server's slice of them, and the two numbers that an optimiser keeps for each.
struct Weights {
  std::vector<float> parameters, first, second;

  static Weights starting_from(const std::vector<float>& values) {
    return {values, std::vector<float>(values.size()), std::vector<float>(values.size())};
  }
  [[nodiscard]] Weights slice(int64_t begin, int64_t end) const;
  void append(const Weights& next);
  [[nodiscard]] bool finite() const;
};

/// The methods and their constants are PyTorch's, except that weight decay is always decoupled, as in AdamW.
struct Optimiser {
  Method method = Method::adam;
  double rate = 1e-3;  ///< at the schedule's peak
  Schedule schedule = Schedule::cosine;
  double momentum = 0.9;  ///< of SGD and Adam
  double weight_decay = 0;

  /// `done` is the share of the run, from 0 to 1.
  [[nodiscard]] double rate_at(double done) const;

  struct Step {
    int64_t number = 1;
    double rate = 0;
    int64_t offset = 0;  ///< of the weights and the gradient, among all parameters
    int threads = 1;
    const Touched* touched =
        nullptr;  ///< if there is a table, whose other rows and their state stay as they are
  };
  void apply(const std::vector<nn::Parameters::Segment>& segments, const Step& step,
             std::span<const float> gradient, Weights& weights) const;
};

/// A rate for a method, on a task where `for_adam` suits Adam.
double usual_rate(Method method, double for_adam);

}  // namespace oncoscale::training
