#include "training/optimiser.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace oncoscale::training {

namespace {

constexpr float kStatisticsMomentum = 0.1F;

/// What decays geometrically would otherwise become denormal, and every step many times slower.
inline float flushed(float value, float least) {
  return std::abs(value) < least ? 0 : value;
}

/// A run of parameters that are treated alike.
struct Run {
  const float* gradient;
  float *parameters, *first, *second;
  int64_t count;
  float keep;  ///< what weight decay leaves
  int threads;

  /// `change(gradient, first, second)` updates those two, and gives what to subtract.
  template <class Change>
  void update(Change change) const {
    const auto update_part = [run = *this, change](int64_t begin, int64_t end) {
      const Run part = run;  // which no store can change
      const Change formula = change;
#pragma omp simd
      for (int64_t i = begin; i < end; ++i) {
        float a = part.first[i];
        float b = part.second[i];
        part.parameters[i] =
            part.parameters[i] * part.keep - formula(flushed(part.gradient[i], 1e-15F), a, b);
        part.first[i] = flushed(a, 1e-25F);
        part.second[i] = flushed(b, 1e-34F);
      }
    };
    if (threads == 1 || count <= 1 << 15) return update_part(0, count);
#pragma omp parallel for num_threads(threads)
    for (int part = 0; part < threads; ++part)
      update_part(count * part / threads, count * (part + 1) / threads);
  }
};

void update(const Optimiser& optimiser, const Optimiser::Step& step, const Run& run) {
  const auto rate = static_cast<float>(step.rate);
  const auto momentum = static_cast<float>(optimiser.momentum);
  switch (optimiser.method) {
    case Method::sgd:
      return run.update([=](float g, float& velocity, float& /*unused*/) {
        return rate * (velocity = momentum * velocity + g);
      });
    case Method::rmsprop:
      return run.update([=](float g, float& /*unused*/, float& square) {
        square = 0.99F * square + 0.01F * g * g;
        return rate * g / (std::sqrt(square) + 1e-8F);
      });
    case Method::adadelta:
      return run.update([=](float g, float& square_change, float& square) {
        square = 0.9F * square + 0.1F * g * g;
        const float change = g * std::sqrt((square_change + 1e-6F) / (square + 1e-6F));
        square_change = 0.9F * square_change + 0.1F * change * change;
        return rate * change;
      });
    case Method::adagrad:
      return run.update([=](float g, float& /*unused*/, float& squares) {
        return rate * g / (std::sqrt(squares += g * g) + 1e-10F);
      });
    case Method::adam:
      const auto unbiased_rate =
          static_cast<float>(step.rate / (1 - std::pow(optimiser.momentum, step.number)));
      const auto unbias = static_cast<float>(1 / std::sqrt(1 - std::pow(0.999, step.number)));
      return run.update([=](float g, float& mean, float& square) {
        mean = momentum * mean + (1 - momentum) * g;
        square = 0.999F * square + 0.001F * g * g;
        return unbiased_rate * mean / (std::sqrt(square) * unbias + 1e-8F);
      });
  }
}

}  // namespace

Weights Weights::slice(int64_t begin, int64_t end) const {
  const auto cut = [&](const std::vector<float>& all) {
    return std::vector(all.begin() + begin, all.begin() + end);
  };
  return {cut(parameters), cut(first), cut(second)};
}

void Weights::append(const Weights& next) {
  for (const auto values : {&Weights::parameters, &Weights::first, &Weights::second})
    (this->*values).insert((this->*values).end(), (next.*values).begin(), (next.*values).end());
}

bool Weights::finite() const {
  return std::ranges::all_of(std::array{&parameters, &first, &second}, [](const std::vector<float>* values) {
    return std::ranges::all_of(*values, [](float value) { return std::isfinite(value); });
  });
}

double Optimiser::rate_at(double done) const {
  constexpr double kWarmUp = 0.05;
  if (schedule == Schedule::constant) return rate;
  if (schedule == Schedule::step) return rate * (done < 0.5 ? 1 : done < 0.75 ? 0.1 : 0.01);
  if (done < kWarmUp) return rate * done / kWarmUp;
  return rate * (1 + std::cos(std::numbers::pi * (std::min(done, 1.0) - kWarmUp) / (1 - kWarmUp))) / 2;
}

void Optimiser::apply(const std::vector<nn::Parameters::Segment>& segments, const Step& step,
                      std::span<const float> gradient, Weights& weights) const {
  using Segment = nn::Parameters::Segment;
  for (const Segment& segment : segments) {
    const int64_t begin = std::max<int64_t>(0, segment.begin - step.offset);
    const int64_t end = std::min(std::ssize(gradient), segment.end - step.offset);
    if (begin >= end) continue;
    if (segment.kind == Segment::statistics) {
      // A plain mean at first, so that an early validation does not see the starting values.
      const float share = std::max(kStatisticsMomentum, 1 / static_cast<float>(step.number));
      for (int64_t i = begin; i < end; ++i)
        weights.parameters[i] = flushed((1 - share) * weights.parameters[i] + share * gradient[i], 1e-25F);
      continue;
    }
    const auto keep = static_cast<float>(segment.kind == Segment::weights ? 1 - step.rate * weight_decay : 1);
    const auto update_run = [&](int64_t from, int64_t to, int threads) {
      if (from < to)
        update(*this, step,
               {&gradient[from], &weights.parameters[from], &weights.first[from], &weights.second[from],
                to - from, keep, threads});
    };
    if (segment.kind != Segment::table) {
      update_run(begin, end, step.threads);
      continue;
    }
    const std::vector<Touched::Run>& runs = step.touched->runs();
#pragma omp parallel for num_threads(step.threads) schedule(dynamic, 16)
    for (std::size_t i = 0; i < runs.size(); ++i)  // NOLINT(modernize-loop-convert)
      update_run(std::max(begin, runs[i].begin), runs[i].end, 1);
  }
}

double usual_rate(Method method, double for_adam) {
  constexpr std::array kFactors{1.0, 5.0, 0.3, 0.0, 4.0};
  return method == Method::adadelta ? 1 : for_adam * kFactors.at(static_cast<std::size_t>(method));
}

}  // namespace oncoscale::training
