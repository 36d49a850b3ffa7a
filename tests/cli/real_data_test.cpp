#include "detection/matching.hpp"
#include "tests/support/command.hpp"

namespace oncoscale::test {
namespace {

using RealData = Command;

TEST_F(RealData, SlidesOfEveryFormatAreAnalysedOrExplained) {
  SKIP_WITHOUT(real_data("slides"));
  ASSERT_THAT(run({"detect", real_data("slides"), "-o", "out", "--mpp", "0.499", "--format", "csv"}, {2}),
              Ends(3, "OpenSlide 4"));
  std::map<std::string, io::Json> inputs;
  const io::Json json = record("out");
  for (const io::Json& input : json["inputs"]) inputs[input["name"]] = input;
  for (const char* name :
       {"CMU-1-Small-Region", "CMU-1-Small-Region.jpeg", "OS-1-detail.ome", "TCGA-CR-7395-01A-01-TS1"}) {
    EXPECT_EQ(inputs[name]["state"], "done") << name;
    EXPECT_GT(inputs[name]["nuclei"], 300) << name;
  }
  EXPECT_EQ(inputs["kidney-48-5"]["state"], "done");
  EXPECT_THAT(inputs["test3-DAPI"]["warnings"].dump(), HasSubstr("fluorescence"));

  // One slide in two encodings, RGB and YCbCr.
  EXPECT_GT(
      detection::match_points(detection::read_points(at("out/CMU-1-Small-Region.csv")),
                              detection::read_points(at("out/CMU-1-Small-Region.jpeg.csv")), {0.499, 0.499})
          .f1(),
      0.85);
}

// The figures are those of an independent implementation of each model and of the scorer.
TEST_F(RealData, BuiltInModelsScoreOnMoNuSegAsTheyDidInTraining) {
  const fs::path data = real_data("nuclei/monuseg/test");
  SKIP_WITHOUT(data);
  for (const auto& [model, f1] : {std::pair<std::string, double>{"nuclei", 0.867}, {"lenet", 0.828}}) {
    ASSERT_THAT(run({"evaluate", model, data, "-o", model, "--mpp", "0.25"}, {2}), Ends(0, "over 14 images"));
    EXPECT_NEAR(io::Json::parse(contents(at(model) / "metrics.json"))["f1"].get<double>(), f1, 0.01);
  }
}

}  // namespace
}  // namespace oncoscale::test
