#include <nlohmann/json.hpp>

#include <set>

#include "reports/tally.hpp"
#include "tests/support/files.hpp"
#include "training/optimiser.hpp"
#include "training/reports/task.hpp"

namespace oncoscale::test {
namespace {

TEST(LazyUpdates, TouchedRowsMoveAsDenseOnesDoAndOthersNotAtAll) {
  using Segment = nn::Parameters::Segment;
  nn::Parameters sparse{.row_width = 3};
  sparse.append(std::vector(4, 1.0F), Segment::weights);
  sparse.append(std::vector(15, 1.0F), Segment::table);
  std::vector<Segment> dense = sparse.segments;
  dense.back().kind = Segment::offsets;
  const std::vector<std::int32_t> rows{0, 2, 3};
  for (std::size_t method = 0; method < training::kMethodNames.size(); ++method) {
    const training::Optimiser optimiser{.method = static_cast<training::Method>(method), .weight_decay = 0.1};
    const training::Weights before{sparse.values, std::vector(19, 0.5F), std::vector(19, 0.25F)};
    const std::vector gradient(19, 0.3F);
    training::Weights all = before;
    optimiser.apply(dense, {2, 0.1}, gradient, all);
    for (int64_t cut = 0; cut <= 19; ++cut) {  // between two servers, even inside a row
      training::Weights joined;
      for (const training::Touched::Run slice : {training::Touched::Run{0, cut}, {cut, 19}}) {
        const training::Touched touched(sparse, rows, slice);
        training::Weights part = before.slice(slice.begin, slice.end);
        optimiser.apply(sparse.segments, {2, 0.1, slice.begin, 2, &touched},
                        std::span(gradient).first(slice.end - slice.begin), part);
        joined.append(part);
      }
      for (int i = 0; i < 19; ++i) {
        const training::Weights& wanted = i < 4 || std::ranges::count(rows, (i - 4) / 3) > 0 ? all : before;
        ASSERT_EQ(std::tuple(joined.parameters[i], joined.first[i], joined.second[i]),
                  std::tuple(wanted.parameters[i], wanted.first[i], wanted.second[i]));
      }
    }
  }
}

TEST(Temperature, IsRecoveredAndNeverGivesCertaintyFromFewReports) {
  Random random(0);
  std::vector<float> logits;
  std::vector<nn::Target> targets;
  for (int i = 0; i < 20'000; ++i) {
    const double odds = 2 * random.normal();
    logits.insert(logits.end(), {0, static_cast<float>(3 * odds)});
    targets.push_back({random.chance(1 / (1 + std::exp(-odds))) ? 1 : 0});
  }
  EXPECT_NEAR(training::fit_temperature(logits, targets), 3, 0.1);
  const double from_two =
      training::fit_temperature(std::vector<float>{0, 4, 4, 0}, std::vector<nn::Target>{{1}, {0}});
  EXPECT_NEAR(1 / (1 + std::exp(-4 / from_two)), 0.75, 0.01);
}

TEST(Tally, GivesTheScoresOfAWorkedExample) {
  reports::Tally tally({"a", "b", "never"});
  for (int i = 0; i < 3; ++i) tally.add(0, 0, 1);
  tally.add(0, 1, 0.6F);
  tally.add(1, 1, 0.9F);
  tally.add(reports::Tally::kUnknown, 1, 0.3F);
  const io::Json metrics = tally.to_json();
  EXPECT_DOUBLE_EQ(metrics["micro_f1"], 4.0 / 6);
  EXPECT_DOUBLE_EQ(metrics["macro_f1"], (6.0 / 7 + 2.0 / 4 + 0) / 3);
  EXPECT_NEAR(metrics["calibration_error"], (0.6 + 0.1 + 0.3) / 6, 1e-6);
  EXPECT_EQ(metrics["coverage"].dump(), "[[0.5,1.0],[0.6667,1.0],[0.8333,0.8],[1.0,0.6667]]");
  EXPECT_EQ(metrics["confusion"].dump(), "[[3,1,0],[0,1,0],[0,0,0],[0,1,0]]");
}

class Splits : public InFolder {
 protected:
  /// 300 of class a, 60 of b and one of c, from 40 hospitals.
  training::Collection collect(bool grouped) {
    std::string text = "label,hospital,text\nc,h0,lone\n";
    for (int i = 0; i < 360; ++i)
      text += fmt::format("{},h{},word only{}\n", i % 6 == 0 ? "b" : i % 2 == 0 ? "a" : "A", i * i % 79, i);
    inputs = reports::as_inputs({put("a.csv", text)});
    all.resize(361);
    std::iota(all.begin(), all.end(), 0);
    return {
        inputs, {.group = grouped ? std::optional("hospital") : std::nullopt, .needs_label = true}, 10, {}};
  }

  static double count_of(const training::Collection& collection, const training::Selection& some, int label) {
    return static_cast<double>(
        std::ranges::count(some, label, [&](int64_t i) { return collection.reports[i].label; }));
  }

  std::vector<io::Input> inputs;
  training::Selection all;
};

TEST_F(Splits, FoldsAreStratifiedAndKeepGroupsWhole) {
  for (const bool grouped : {false, true}) {
    const training::Collection collection = collect(grouped);
    ASSERT_THAT(collection.classes, testing::ElementsAre("A", "b", "c"));
    EXPECT_THAT(collection.outcomes[0].warnings,
                testing::ElementsAre(HasSubstr("line 2: no other report has its label")));
    std::map<int64_t, std::set<int>> folds_of_group;
    training::Selection seen;
    for (int number = 0; const training::Selection& fold : training::deal_folds(collection, all, 5, 1)) {
      EXPECT_NEAR(count_of(collection, fold, 0), 60, grouped ? 8 : 0);
      EXPECT_NEAR(count_of(collection, fold, 1), 12, grouped ? 2 : 0);
      for (const int64_t i : fold) folds_of_group[collection.reports[i].group].insert(number);
      seen.insert(seen.end(), fold.begin(), fold.end());
      ++number;
    }
    EXPECT_THAT(seen, testing::UnorderedElementsAreArray(all));
    EXPECT_THAT(folds_of_group, testing::Each(testing::Pair(testing::_, testing::SizeIs(1))));
  }
}

TEST_F(Splits, ValidationTakesItsShareAndLendsNoWordToTheVocabulary) {
  const training::Collection collection = collect(false);
  const training::Sides sides = training::hold_out(collection, all, 0.2, 0);
  EXPECT_EQ(count_of(collection, sides.validation, 0), 60);
  EXPECT_EQ(count_of(collection, sides.validation, 1), 12);
  EXPECT_EQ(count_of(collection, sides.training, 2), 1);
  const training::ReportTask task(collection, inputs, sides, {{.embedding = 2, .filters = 1}, 10, 1, 1000});
  EXPECT_EQ(io::Json::parse(task.description().settings)["vocabulary"], 2 + 1 + sides.training.size());
}

TEST_F(Splits, WeightsAndOversamplingEachBalanceTheClasses) {
  const training::Collection collection = collect(false);
  const training::Sides sides{{all.begin() + 1, all.end()}, {0}};
  std::vector<training::Draw> draws;
  for (int64_t i = 0; i < 360; ++i) draws.push_back({i, static_cast<std::uint64_t>(i)});
  for (const auto& [weights, oversample, rare_share] :
       {std::tuple{0.0, 0.0, 1 / 6.0}, {1, 0, 0.5}, {0, 1, 0.5}, {0.5, 0.5, 0.5}}) {
    const training::ReportTask task(
        collection, inputs, sides,
        {{.embedding = 2, .filters = 1}, 10, 1, 1000, 0, 0, 0, weights, oversample});
    std::array<double, 2> sums{};
    for (const nn::Target& target : task.load(draws).targets) sums.at(target.label) += target.weight / 360;
    EXPECT_NEAR(sums[1], rare_share, 0.04);
    EXPECT_NEAR(sums[0] + sums[1], 1, 0.04);
  }
}

}  // namespace
}  // namespace oncoscale::test
