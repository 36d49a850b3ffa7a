// Training across ranks, and through kills, stops and divergence.

#include <csignal>
#include <numeric>

#include "tests/support/training.hpp"

namespace oncoscale::test {
namespace {

using Strategies = Training;

TEST_F(Strategies, AllreduceMatchesOneRankToRounding) {
  make_nuclei(5, 80);
  const Words options{"--architecture", "lenet",     "--batch",  "5", "--optimizer", "sgd",
                      "--strategy",     "allreduce", "--epochs", "8"};
  ASSERT_THAT(run(nuclei("one", options)), Ends(0, ""));
  ASSERT_THAT(run(nuclei("three", options), {3}), Ends(0, "through MPI"));
  EXPECT_THAT(parameters("three"), testing::Pointwise(testing::FloatNear(1e-5F), parameters("one")));
  ASSERT_THAT(run(nuclei("slower", options + Words{"--learning-rate", "0.005"})), Ends(0, ""));
  EXPECT_THAT(parameters("slower"),
              testing::Not(testing::Pointwise(testing::FloatNear(1e-4F), parameters("one"))));
}

TEST_F(Strategies, DownpourWithOneWorkerIsPlainTrainingOnAnyServers) {
  make_patches(20);
  ASSERT_THAT(run(tissue("one", {"--epochs", "3", "--readers", "0"})), Ends(0, "one process"));
  for (const int servers : {1, 2}) {
    const std::string output = std::to_string(servers);
    ASSERT_THAT(run(tissue(output, {"--epochs", "3", "--readers", "3", "--strategy", "downpour", "--servers",
                                    output}),
                    {servers + 1}),
                Ends(0, "1 worker"));
    EXPECT_TRUE(parameters(output) == parameters("one")) << servers;
  }
}

TEST_F(Strategies, ATeamThatLoadsForItselfGetsTheSameBatches) {
  make_patches(20);
  for (const char* readers : {"0", "1"})
    ASSERT_THAT(run(tissue(readers, {"--epochs", "3", "--threads", "2", "--readers", readers})), Ends(0, ""));
  EXPECT_TRUE(parameters("0") == parameters("1"));
}

TEST_F(Strategies, DownpourLearnsFromShardedBf16Gradients) {
  make_patches(60);
  ASSERT_THAT(run(tissue("out", {"--servers", "2", "--gradients", "bf16"}), {4}),
              Ends(0, "downpour with 2 servers and 2 workers"));
  EXPECT_GT(metrics("out")["auc"], 0.95);
  for (const int worker : {2, 3}) EXPECT_GT(record("out")["ranks"][worker]["tiles"], 0);
}

TEST_F(Strategies, StaleGradientsAreDroppedCountedAndReported) {
  make_patches(20);
  ASSERT_THAT(run(tissue("out", {"--staleness", "0"}), {4}), Ends(0, "over the staleness bound of 0"));
  const std::vector<int64_t> counts = progress("out")["staleness"];
  EXPECT_EQ(progress("out")["steps"], counts[0]);
  EXPECT_EQ(progress("out")["dropped_gradients"],
            std::accumulate(counts.begin() + 1, counts.end(), int64_t{0}));
}

TEST_F(Strategies, ASlowWorkerHoldsNobodyUp) {
  // Its reads are slow, and with so small a cache it reads for every sample.
  for (int i = 0; i < 24; ++i)
    save_tiled(at(fmt::format("patches/{}/{}.tif", i % 2, i)), tissue_image({256, 256}, i), {.mpp = 0.5});
  ASSERT_THAT(run(tissue("out", {"--patch", "8", "--cache", "2M", "--epochs", "40", "--patience", "40",
                                 "--validations", "1"}),
                  with_fault(3, "tile", 50'000, "slow", {"FAULT_RANK=2"})),
              Ends(0, ""));
  const io::Json ranks = record("out")["ranks"];
  EXPECT_GT(ranks[1]["tiles"], 2 * ranks[2]["tiles"].get<int>());
}

TEST_F(Strategies, AKilledOrStoppedRunResumesToTheSameBits) {
  make_patches(20);
  const Words command = tissue("out", {"--epochs", "3", "--checkpoint-every", "0s"});
  ASSERT_THAT(run(tissue("clean", {"--epochs", "3"})), Ends(0, ""));
  for (const int signal : {SIGKILL, SIGTERM}) {
    fs::remove_all(at("out"));
    ASSERT_THAT(run(command, with_fault(0, "rename", 7, std::to_string(signal), {"FAULT_PATH=/out/"})),
                Ends(signal == SIGKILL ? 128 + SIGKILL : 75, ""));
    ASSERT_THAT(run(command), Ends(0, "resuming at epoch"));
    EXPECT_LT(tiles_computed("out"), tiles_computed("clean"));
    EXPECT_TRUE(parameters("out") == parameters("clean"));
    EXPECT_EQ(results("out")["model.onnx"], results("clean")["model.onnx"]);
  }
  EXPECT_THAT(run(command, {2}), Ends(0, "already done"));
}

TEST_F(Strategies, ACheckpointResumesOnAnyRanks) {
  make_patches(40);
  const Words command = tissue("out", {"--epochs", "30", "--patience", "30", "--checkpoint-every", "0s"});
  int64_t steps = 0;
  for (const int ranks : {3, 1, 2}) {
    ASSERT_THAT(run(command, with_fault(ranks, "rename", 6, "15", {"FAULT_PATH=/out/"})), Ends(75, ""))
        << ranks;
    EXPECT_GT(progress("out")["steps"], steps);
    steps = progress("out")["steps"];
  }
  ASSERT_THAT(run(tissue("out", {"--epochs", "30", "--patience", "30", "--servers", "2"}), {4}),
              Ends(0, "resuming at epoch"));
  EXPECT_NEAR(progress("out")["epochs"].get<double>(), 30, 0.5);
  EXPECT_GT(metrics("out")["auc"], 0.95);
}

TEST_F(Strategies, NanEndsTheRunWithItsCheckpointIntact) {
  make_patches(20);
  const Words options{"--optimizer", "sgd", "--weight-decay", "0"};
  ASSERT_THAT(run(tissue("out", options + Words{"--checkpoint-every", "0s"}),
                  with_fault(0, "rename", 5, "15", {"FAULT_PATH=/out/"})),
              Ends(75, ""));
  const std::string checkpoint = contents(at("out/checkpoint.bin"));
  for (const int ranks : {1, 2, 3}) {
    EXPECT_THAT(run(tissue("out", options + Words{"--learning-rate", "1e30"}), {ranks}), Ends(1, "is intact"))
        << ranks;
    EXPECT_TRUE(contents(at("out/checkpoint.bin")) == checkpoint);
  }
  EXPECT_THAT(run(tissue("out", options)), Ends(0, "resuming at epoch"));
}

TEST_F(Strategies, AFullDiskKeepsTheLastCheckpoint) {
  make_patches(20);
  const Words command = tissue("out", {"--checkpoint-every", "0s", "--epochs", "20"});
  for (const int ranks : {1, 3}) {
    fs::remove_all(at("out"));
    ASSERT_THAT(run(command, with_fault(ranks, "rename", 4, "full", {"FAULT_PATH=/out/"})),
                Ends(1, "No space"));
    EXPECT_THAT(run(tissue("out", {"--epochs", "20"})), Ends(0, "resuming at epoch"));
  }
}

TEST_F(Strategies, AnotherModelsCheckpointIsNeverOverwrittenUnasked) {
  make_patches(10);
  ASSERT_THAT(run(tissue("out", {"--epochs", "1"})), Ends(0, ""));
  const auto before = results("out");
  EXPECT_THAT(run(tissue("out", {"--patch", "12"}), {2}), Ends(2, "patch was 16 and is now 12"));
  for (const Words& other : {Words{"classify"}, Words{"evaluate", "out/model.onnx"}, Words{"tile"}})
    EXPECT_THAT(run(other + Words{"patches", "-o", "out"}), Ends(2, "choose another folder")) << other[0];
  EXPECT_EQ(results("out"), before);
  EXPECT_THAT(run(tissue("out", {"--patch", "12", "--epochs", "1", "--overwrite"})), Ends(0, ""));
  EXPECT_NE(results("out"), before);
  put("out/checkpoint.bin", contents(at("out/checkpoint.bin")).substr(0, 5000));
  EXPECT_THAT(run(tissue("out", {"--overwrite"})), Ends(1, "is damaged"));
}

}  // namespace
}  // namespace oncoscale::test
