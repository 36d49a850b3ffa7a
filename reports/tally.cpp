#include "reports/tally.hpp"

#include <nlohmann/json.hpp>

#include "core/text.hpp"

namespace oncoscale::reports {

namespace {

constexpr const char* kUnknownName = "(not in the model)";

/// NaN, which JSON has as null, for 0 / 0.
double ratio(int64_t part, int64_t all) {
  return static_cast<double>(part) / static_cast<double>(all);
}

std::string shown(const io::Json& value) {
  return value.is_number() && !std::isnan(value.get<double>()) ? fmt::format("{:.3f}", value.get<double>())
                                                               : "";
}

}  // namespace

Tally::Tally(std::vector<std::string> classes)
    : classes_(std::move(classes)), confusion_(classes_.size() + 1, std::vector<int64_t>(classes_.size())) {}

void Tally::add(int label, int answer, float confidence) {
  ++count_;
  ++(label == kUnknown ? confusion_.back() : confusion_[label])[answer];
  const double log_odds = std::clamp(std::log(confidence / (1.0 - confidence)), -4.0, 15.99);
  Bin& bin = bins_.at(static_cast<std::size_t>((log_odds + 4) / 20 * kBins));
  bin = {bin.count + 1, bin.right + (label == answer ? 1 : 0), bin.confidence + confidence};
}

Curve Tally::coverage() const {
  Curve curve;
  Bin sum;
  for (int i = kBins; i-- > 0;) {
    const Bin& bin = bins_.at(i);
    sum = {sum.count + bin.count, sum.right + bin.right};
    const double covered = ratio(sum.count, count_);
    if (bin.count > 0 && (curve.empty() || sum.count == count_ || covered - curve.back()[0] >= 0.002))
      curve.push_back({std::round(1e4 * covered) / 1e4, std::round(1e4 * ratio(sum.right, sum.count)) / 1e4});
  }
  return curve;
}

/// The expected calibration error, over bins one unit of log-odds wide.
double Tally::calibration_error() const {
  constexpr int kTogether = kBins / 20;
  double error = 0;
  for (int first = 0; first < kBins; first += kTogether) {
    double excess = 0;
    for (const Bin& bin : std::span(bins_).subspan(first, kTogether))
      excess += bin.confidence - static_cast<double>(bin.right);
    error += std::abs(excess) / static_cast<double>(count_);
  }
  return error;
}

io::Json Tally::to_json() const {
  const bool has_unknown = std::reduce(confusion_.back().begin(), confusion_.back().end()) > 0;
  const std::vector confusion(confusion_.begin(), confusion_.end() - (has_unknown ? 0 : 1));
  std::vector<std::string> names = classes_;
  if (has_unknown) names.emplace_back(kUnknownName);
  std::vector<int64_t> answered(names.size());
  for (const auto& row : confusion) std::ranges::transform(row, answered, answered.begin(), std::plus{});

  io::Json per_class = io::Json::array();
  int64_t all_right = 0;
  int64_t present = 0;
  double f1_sum = 0;
  for (std::size_t c = 0; c < names.size(); ++c) {
    const int64_t actual = std::reduce(confusion[c].begin(), confusion[c].end());
    const int64_t right = c < classes_.size() ? confusion[c][c] : 0;
    const double f1 = ratio(2 * right, actual + answered[c]);
    per_class.push_back({{"class", names[c]},
                         {"reports", actual},
                         {"precision", ratio(right, answered[c])},
                         {"recall", ratio(right, actual)},
                         {"f1", f1}});
    all_right += right;
    if (std::isnan(f1)) continue;
    f1_sum += f1;
    ++present;
  }
  return {{"micro_f1", ratio(all_right, count_)},
          {"macro_f1", f1_sum / static_cast<double>(present)},
          {"accuracy", ratio(all_right, count_)},
          {"reports", count_},
          {"calibration_error", calibration_error()},
          {"classes", names},
          {"per_class", per_class},
          {"confusion", confusion},
          {"coverage", coverage()}};
}

io::Plot coverage_plot(const std::string& caption, const Curve& coverage) {
  return {
      caption, "coverage: the share coded, the most confident first", "accuracy of those", {{"", coverage}}};
}

void draw_tally(io::Report& report, const io::Json& metrics) {
  report.figures({{shown(metrics["micro_f1"]), "micro F1"},
                  {shown(metrics["macro_f1"]), "macro F1"},
                  {shown(metrics["calibration_error"]), "calibration error"},
                  {with_commas(metrics["reports"]), "reports scored"}});
  report.confusion_matrix(metrics["classes"], metrics["confusion"]);
  report.plots({coverage_plot("Accuracy against coverage", metrics["coverage"])});
  report.begin_table({{"Class"}, {"Reports", true}, {"Precision", true}, {"Recall", true}, {"F1", true}});
  for (const io::Json& each : metrics["per_class"]) {
    const std::string f1 = shown(each["f1"]);
    report.row({{each["class"]},
                {with_commas(each["reports"])},
                {shown(each["precision"])},
                {shown(each["recall"])},
                {.text = f1, .bar = f1.empty() ? -1 : each["f1"].get<double>()}});
  }
  report.end_table();
}

}  // namespace oncoscale::reports
