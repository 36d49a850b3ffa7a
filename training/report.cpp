#include "training/report.hpp"

#include <nlohmann/json.hpp>

#include <cmath>

#include "core/text.hpp"

namespace oncoscale::training {

namespace {

using io::Plot;
using io::Report;
using Points = std::vector<std::array<double, 2>>;

/// The mean of one of a Position's sums over the steps since the validation before.
template <class Field>
double mean_before(const Record& record, std::size_t row, Field Position::*field) {
  const Position before = row > 0 ? record.history[row - 1].at : Position();
  const Position& after = record.history[row].at;
  return static_cast<double>(after.*field - before.*field) /
         static_cast<double>(std::max<int64_t>(1, after.steps - before.steps));
}

void draw_confusion(Report& report, const io::Json& metrics) {
  const std::vector<std::string> classes = metrics["classes"];
  std::vector<Report::Column> columns{{"True class"}};
  for (const std::string& name : classes) columns.push_back({"Taken for " + name, true});
  report.subheading("Confusion matrix");
  report.begin_table(columns);
  for (std::size_t c = 0; c < classes.size(); ++c) {
    const io::Json& counts = metrics["confusion"][c];
    double sum = 1e-9;
    for (const io::Json& count : counts) sum += count.is_null() ? NAN : count.get<double>();
    std::vector<Report::Cell> cells{{classes[c]}};
    for (const io::Json& count : counts)
      cells.push_back(count.is_null()
                          ? Report::Cell{"not counted"}
                          : Report::Cell{.text = with_commas(count),
                                         .bar = std::isnan(sum) ? -1 : count.get<double>() / sum});
    report.row(cells);
  }
  report.end_table();
}

Plot staleness_plot(const Plan& plan, const Supervisor& supervisor) {
  Plot plot{fmt::format("Staleness: {} dropped of {}", with_commas(supervisor.position().dropped),
                        counted(supervisor.position().steps + supervisor.position().dropped, "gradient")),
            "updates made while a gradient was computed",
            "gradients",
            {{"applied", {}, Plot::Series::bars}, {"over the bound", {}, Plot::Series::bars}}};
  for (int64_t age = 0; age < std::ssize(supervisor.staleness()); ++age)
    plot.series[age > plan.staleness ? 1 : 0].points.push_back(
        {static_cast<double>(age), static_cast<double>(supervisor.staleness()[age])});
  return plot;
}

}  // namespace

void draw_scores(Report& report, const io::Json& metrics) {
  std::vector<Report::Figure> figures;
  for (const auto& [key, label] : {std::pair{"auc", "AUC"},
                                   {"accuracy", "accuracy"},
                                   {"sensitivity", "sensitivity"},
                                   {"specificity", "specificity"},
                                   {"macro_f1", "macro F1"},
                                   {"f1", "F1"},
                                   {"precision", "precision"},
                                   {"recall", "recall"},
                                   {"threshold", "threshold"}}) {
    if (metrics.contains(key) && metrics[key].is_number())
      figures.push_back({fmt::format("{:.3f}", metrics[key].get<double>()), label});
  }
  report.figures(figures);
  draw_confusion(report, metrics);
  if (metrics.contains("froc")) {
    report.plots({{"Free-response ROC, over thresholds",
                   "false detections per mm²",
                   "recall",
                   {{"", metrics["froc"].get<Points>()}}}});
    return;
  }
  Plot roc{"ROC", "false positive rate", "true positive rate"};
  for (const auto& [name, curve] : metrics["roc"].items()) roc.series.push_back({name, curve.get<Points>()});
  roc.series.push_back({"chance", {{0, 0}, {1, 1}}, Plot::Series::dashed});
  report.plots({roc});
}

void draw_progress(Report& report, const Task& task, const Plan& plan, const Supervisor& supervisor) {
  const Record& record = supervisor.record();
  const Task::Description& about = task.description();
  const bool in_minutes = record.seconds > 600;
  Plot by_epoch{"Loss against epochs", "epochs", "loss", {{"training"}, {"validation"}}};
  Plot by_time{"Loss against time", in_minutes ? "minutes" : "seconds", "loss", by_epoch.series};
  Plot scores{"Validation scores", "epochs", "score", {{about.score}, {about.detail}}};
  for (std::size_t i = 0; i < record.history.size(); ++i) {
    const HistoryRow& row = record.history[i];
    const std::array losses{mean_before(record, i, &Position::loss), row.loss};
    for (std::size_t s = 0; s < 2; ++s) {
      by_epoch.series[s].points.push_back({plan.epochs_at(row.at), losses.at(s)});
      by_time.series[s].points.push_back({row.seconds / (in_minutes ? 60 : 1), losses.at(s)});
      scores.series[s].points.push_back({plan.epochs_at(row.at), s == 0 ? row.score : row.detail});
    }
  }
  report.plots({by_epoch, by_time, scores, staleness_plot(plan, supervisor)});
}

std::string history_table(const Task& task, const Plan& plan, const Record& record) {
  std::string text = fmt::format(
      "epoch,steps,samples,seconds,learning_rate,training_loss,validation_loss,{},{},mean_staleness,"
      "dropped\n",
      to_lower(task.description().score), to_lower(task.description().detail));
  for (std::size_t i = 0; i < record.history.size(); ++i) {
    const HistoryRow& row = record.history[i];
    text += fmt::format("{:.3f},{},{},{:.2f},{:.4g},{:.6g},{:.6g},{:.6f},{:.6f},{:.3f},{}\n",
                        plan.epochs_at(row.at), row.at.steps, row.at.samples, row.seconds, row.rate,
                        mean_before(record, i, &Position::loss), row.loss, row.score, row.detail,
                        mean_before(record, i, &Position::staleness), row.at.dropped);
  }
  return text;
}

}  // namespace oncoscale::training
