// The four promises, for the commands that take a slide in several rounds.
#include <nlohmann/json.hpp>

#include <csignal>
#include <set>

#include "tests/support/command.hpp"
#include "tests/support/slides.hpp"

namespace oncoscale::test {
namespace {

class RoundPromises : public Command, public testing::WithParamInterface<Words> {
 protected:
  RoundPromises() {
    save_tiled(at("in/a.tif"), tissue_image({1100, 520}, 1), {.mpp = 0.5});
    put("q.png", io::encode_png(tissue_image({60, 50}, 2)));
  }

  static Words job(const std::string& output, const std::string& tile = "256") {
    return GetParam() + Words{"in", "-o", output, "--tile", tile};
  }

  auto clean() {
    EXPECT_THAT(run(job("clean")), Ends(0, ""));
    return results("clean");
  }
};

TEST_P(RoundPromises, AKillInAnyRoundIsResumedWithoutRedoingTheLast) {
  const auto wanted = clean();
  std::set<int64_t> left;
  for (int rename = 1;; ++rename) {
    fs::remove_all(at("out"));
    const Finished killed = run(job("out"), with_fault(0, "rename", rename, "9", {"FAULT_PATH=/out/"}));
    if (killed.code == 0) break;
    ASSERT_THAT(killed, Ends(128 + SIGKILL, ""));
    EXPECT_THAT(results("out"), testing::IsSubsetOf(wanted)) << "a file is whole or absent";
    ASSERT_THAT(run(job("out"), {rename % 3 == 0 ? 2 : 0}), Ends(0, "")) << rename;
    EXPECT_EQ(results("out"), wanted) << rename;
    left.insert(tiles_computed("out"));
    for (const auto& entry : fs::recursive_directory_iterator(at("out")))
      EXPECT_THAT(entry.path().extension(), testing::Not(testing::AnyOf(".tmp", ".tiles", ".round")));
  }
  EXPECT_GE(left.size(), 3) << "all, a later round alone, and nothing";
}

TEST_P(RoundPromises, AStopIsResumedEvenWithOtherTiles) {
  const auto wanted = clean();
  for (const char* tile : {"256", "100"}) {
    fs::remove_all(at("out"));
    ASSERT_THAT(run(job("out"), with_fault(2, "rename", 1, std::to_string(SIGTERM), {"FAULT_PATH=.tiles"})),
                Ends(75, "resume"));
    ASSERT_THAT(run(job("out", tile), {3}), Ends(0, ""));
    EXPECT_EQ(results("out"), wanted);
  }
}

TEST_P(RoundPromises, ABadSlideCostsASlideAndAMendedTileIsRetried) {
  const auto wanted = clean();
  const std::string good = contents(at("in/a.tif"));
  put("in/truncated.tif", good.substr(0, 30'000));
  ASSERT_THAT(run(job("out"), {3}), Ends(3, "1 failed"));
  EXPECT_EQ(results("out"), wanted);
  fs::remove(at("in/truncated.tif"));
  damage_tile(at("in/a.tif"), 6);
  ASSERT_THAT(run(job("out"), {2}), Ends(3, "1 source tile"));
  put("in/a.tif", good);
  ASSERT_THAT(run(job("out") + Words{"--retry-failed"}), Ends(0, ""));
  EXPECT_EQ(results("out"), wanted);
}

TEST_P(RoundPromises, ADiskThatFillsAtAnyWriteLosesNothing) {
  const auto wanted = clean();
  int write = 1;
  for (;; write += 1 + write / 8) {
    fs::remove_all(at("out"));
    const Finished full = run(job("out"), with_fault(0, "write", write, "full", {"FAULT_PATH=/out/"}));
    if (full.code == 0) break;
    ASSERT_THAT(full, Ends(1, "No space left on device; make room")) << write;
    ASSERT_THAT(run(job("out")), Ends(0, "")) << write;
    EXPECT_EQ(results("out"), wanted) << write;
  }
  EXPECT_GT(write, 12);
}

TEST_P(RoundPromises, MemoryDoesNotGrowWithThePixels) {
  const io::Image tile = tissue_image({256, 256});
  const auto peak = [&](int64_t height) {
    const std::string name = std::to_string(height);
    io::write_tiff(at("in/a.tif"), {.size = {6144, height}, .mpp = 0.5},
                   [&](int, const Rect&, const io::ImageView& out) { io::copy_pixels(tile.view(), out); });
    EXPECT_THAT(run(job(name, "512") + Words{"--threads", "1"}), Ends(0, ""));
    fs::remove(at("in/a.tif"));
    return record(name)["peak_memory_bytes"].get<int64_t>();
  };
  fs::remove(at("in/a.tif"));
  const int64_t more_pixel_bytes = int64_t{3} * 6144 * 6144 * 4;
  EXPECT_LT(peak(int64_t{5} * 6144) - peak(6144), more_pixel_bytes / 10);
}

INSTANTIATE_TEST_SUITE_P(Commands, RoundPromises,
                         testing::Values(Words{"search", "q.png"},
                                         Words{"edges", "--low", "10%", "--high", "40%"}),
                         [](const auto& each) { return each.param[0]; });

}  // namespace
}  // namespace oncoscale::test
