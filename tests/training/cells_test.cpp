#include <gmock/gmock.h>

#include "detection/cells/segmenter.hpp"
#include "training/cells/loss.hpp"

namespace oncoscale::test {
namespace {

training::TrueCell round_cell(float x, float y, float radius) {
  training::TrueCell cell{x, y, 1, true};
  cell.rays.fill(radius);
  return cell;
}

TEST(CellLoss, ItsGradientMatchesFiniteDifferences) {
  Random random(1);
  std::vector<float> outputs(detection::CellOutputs::kFirstType + 3);
  for (float& output : outputs) output = static_cast<float>(random.normal());
  const training::CellTarget target{true, 0.3F, round_cell(1, -2, 7)};
  std::vector<float> gradient(outputs.size());
  std::vector<float> unused(outputs.size());
  training::cell_loss(outputs, target, 0.5, gradient);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const auto loss_at = [&](float change) {
      std::vector<float> moved = outputs;
      moved[i] += change;
      return training::cell_loss(moved, target, 0.5, unused);
    };
    EXPECT_NEAR(gradient[i], (loss_at(0.004F) - loss_at(-0.004F)) / 0.008, 3e-4) << i;
    EXPECT_NE(gradient[i], 0) << i;
  }
}

TEST(CellLoss, AnEarlierOutlinePullsOnlyOnAnOutlineThatHasMoved) {
  using detection::CellOutputs;
  std::vector<float> earlier(CellOutputs::kFirstType + 3, 0.5F);
  std::vector<float> outputs = earlier;
  outputs[CellOutputs::kPresence] = outputs[CellOutputs::kFirstType] = 3;
  std::vector<float> gradient(outputs.size());
  const double at_rest = training::earlier_outline_loss(outputs, earlier, 1, gradient);
  EXPECT_THAT(gradient, testing::Each(0));
  outputs[CellOutputs::kFirstRay + 5] += 1;
  EXPECT_GT(training::earlier_outline_loss(outputs, earlier, 1, gradient), at_rest);
  EXPECT_GT(gradient[CellOutputs::kFirstRay + 5], 0);
  EXPECT_EQ(gradient[CellOutputs::kFirstRay + 6], 0);
}

TEST(CellLoss, ACandidateBelongsToTheNucleusThatHoldsIt) {
  const std::array cells{round_cell(20, 20, 12), round_cell(36, 20, 3), training::TrueCell{80, 20}};
  const auto target = [&](float x) { return training::CellTarget::of(x, 20, cells, 0.5); };
  EXPECT_EQ(target(30).cell.value().x, -10) << "though the small one's centre is nearer";
  EXPECT_EQ(target(35).cell.value().x, 1);
  EXPECT_EQ(target(41).is_nucleus, std::nullopt);
  EXPECT_EQ(target(55).is_nucleus, false);
  EXPECT_EQ(target(74).is_nucleus, true);
}

}  // namespace
}  // namespace oncoscale::test
