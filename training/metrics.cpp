#include "training/metrics.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace oncoscale::training {

namespace {

using std::int64_t;

/// NaN for 0 / 0.
double ratio(int64_t part, int64_t all) {
  return static_cast<double>(part) / static_cast<double>(all);
}

/// Of those that are defined.
double mean(std::vector<double> values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

/// Returns the area. Equal scores make one step, so each such pair counts a half.
double trace_roc(std::vector<std::pair<float, bool>> scored, ClassScores::Curve& curve) {
  constexpr double kResolution = 0.005;
  const int64_t positives = std::ranges::count(scored, true, &std::pair<float, bool>::second);
  const int64_t negatives = std::ssize(scored) - positives;
  if (positives == 0 || negatives == 0) return NAN;
  std::ranges::sort(scored, std::greater());
  std::array<int64_t, 2> passed{};
  std::array<double, 2> last{};
  double area = 0;
  curve = {last};
  for (std::size_t i = 0; i < scored.size(); ++i) {
    ++passed.at(scored[i].second ? 1 : 0);
    if (i + 1 < scored.size() && scored[i + 1].first == scored[i].first) continue;
    const std::array point{ratio(passed[0], negatives), ratio(passed[1], positives)};
    area += (point[0] - last[0]) * (point[1] + last[1]) / 2;
    last = point;
    if (i + 1 == scored.size() || point[0] + point[1] - curve.back()[0] - curve.back()[1] >= kResolution)
      curve.push_back({std::round(1e4 * point[0]) / 1e4, std::round(1e4 * point[1]) / 1e4});
  }
  return area;
}

}  // namespace

ClassScores::ClassScores(std::span<const std::int32_t> labels, std::span<const float> probabilities,
                         int64_t classes)
    : confusion(classes, std::vector<int64_t>(classes)) {
  const int64_t count = std::ssize(labels);
  std::vector<int64_t> predicted(classes);
  for (int64_t i = 0; i < count; ++i) {
    const std::span<const float> run = probabilities.subspan(i * classes, classes);
    const int64_t answer = std::ranges::max_element(run) - run.begin();
    ++confusion[labels[i]][answer];
    ++predicted[answer];
    loss -= std::log(std::max(run[labels[i]], 1e-7F)) / static_cast<double>(count);
  }
  if (std::isnan(loss)) return;  // NaN cannot be sorted

  std::vector<double> sensitivities;
  std::vector<double> specificities;
  std::vector<double> areas;
  std::vector<double> f1s;
  for (int64_t c = 0; c < classes; ++c) {
    const int64_t actual = std::reduce(confusion[c].begin(), confusion[c].end());
    const int64_t right = confusion[c][c];
    accuracy += ratio(right, count);
    f1s.push_back(ratio(2 * right, actual + predicted[c]));
    if (classes == 2 ? c == 0 : actual == 0) continue;
    sensitivities.push_back(ratio(right, actual));
    specificities.push_back(1 - ratio(predicted[c] - right, count - actual));
    std::vector<std::pair<float, bool>> scored;
    for (int64_t i = 0; i < count; ++i) scored.emplace_back(probabilities[i * classes + c], labels[i] == c);
    areas.push_back(trace_roc(std::move(scored), roc.emplace_back(c, Curve()).second));
  }
  sensitivity = mean(sensitivities);
  specificity = mean(specificities);
  auc = mean(areas);
  macro_f1 = mean(f1s);
}

io::Json ClassScores::to_json(const std::vector<std::string>& names) const {
  io::Json curves = io::Json::object();
  for (const auto& [label, curve] : roc) curves[names[label]] = curve;
  return {{"auc", auc},
          {"accuracy", accuracy},
          {"sensitivity", sensitivity},
          {"specificity", specificity},
          {"macro_f1", macro_f1},
          {"loss", loss},
          {"classes", names},
          {"confusion", confusion},
          {"roc", curves}};
}

}  // namespace oncoscale::training
