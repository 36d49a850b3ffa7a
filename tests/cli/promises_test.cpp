// The four promises of docs/architecture.md, held against the real program.

#include <csignal>

#include "tests/support/command.hpp"
#include "tests/support/slides.hpp"

namespace oncoscale::test {
namespace {

class Promises : public Command {
 protected:
  fs::path make_slide(const std::string& name, Size size = {600, 500}) {
    return save_tiled(at("in") / name, tissue_image(size, ++seed_), {.mpp = 0.5, .downsamples = {1, 4}});
  }

  static Words detect(const std::string& output, const Words& options = {}) {
    return Words{"detect", "in", "-o", output, "--tile", "128"} + options;
  }

  /// The results of an undisturbed run.
  auto clean(const Words& options = {}) {
    EXPECT_THAT(run(detect("clean", options)), Ends(0, ""));
    return results("clean");
  }

 private:
  std::uint64_t seed_ = 0;
};

TEST_F(Promises, ResultsAreTheSameOnAnyRanksAndThreads) {
  make_slide("large.tif", {1500, 1100});
  for (int i = 0; i < 5; ++i) make_slide(fmt::format("small{}.tif", i), {90 + 50 * i, 130});
  for (const std::string locate : {"peaks", "centroids"}) {
    const Words options{"--save-map", "--overwrite", "--locate", locate};
    const auto wanted = clean(options + Words{"--threads", "1", "--readers", "0"});
    ASSERT_EQ(wanted.size(), 6 * 4);
    for (const int ranks : {1, 2, 3}) {
      const std::string output = locate + std::to_string(ranks);
      ASSERT_THAT(run(detect(output, options + Words{"--threads", std::to_string(4 - ranks)}), {ranks}),
                  Ends(0, ""));
      EXPECT_EQ(results(output), wanted) << output;
      for (int rank = 0; rank < ranks; ++rank) EXPECT_GT(record(output)["ranks"][rank]["tiles"], 0);
    }
  }
}

TEST_F(Promises, MoreRanksThanTilesDoNotHang) {
  make_slide("a.tif", {1, 1});
  EXPECT_THAT(run(detect("out", {"--no-mask"}), {3}), Ends(0, "1 of 1 input"));
}

TEST_F(Promises, AKillBeforeAnyRenameIsResumedOnOtherRanks) {
  make_slide("a.tif", {2300, 2100});  // whose map fills more than one segment of the journal
  constexpr int64_t kLargestRecord = 64 * 64 * 4 + 200;  // a tile's map, and a little
  const Words options{"--save-map", "--no-mask", "--format", "csv"};
  const auto wanted = clean(options);
  bool resumed_within_the_slide = false;
  int rename = 1;
  for (;; ++rename) {
    fs::remove_all(at("out"));
    const Finished killed = run(detect("out", options + Words{"--threads", "1"}),
                                with_fault(0, "rename", rename, "9", {"FAULT_PATH=/out/"}));
    if (killed.code == 0) break;
    ASSERT_THAT(killed, Ends(128 + SIGKILL, ""));
    EXPECT_THAT(results("out"), testing::IsSubsetOf(wanted)) << "a file is whole or absent";
    // Where segments are cut differs from run to run, so each is held to what it had stored.
    int64_t stored = 0;
    for (const auto& entry : fs::recursive_directory_iterator(at("out"))) {
      if (entry.path().extension() != ".tiles") continue;
      const auto bytes = static_cast<int64_t>(entry.file_size());
      EXPECT_LE(bytes, (4 << 20) + kLargestRecord) << "no more than this waits to be stored";
      stored += bytes;
    }
    ASSERT_THAT(run(detect("out", options), {2 + rename % 2}), Ends(0, "")) << rename;
    EXPECT_EQ(results("out"), wanted) << rename;
    EXPECT_LE(tiles_computed("out"), tiles_computed("clean") - stored / kLargestRecord) << rename;
    resumed_within_the_slide = resumed_within_the_slide || (stored > 0 && tiles_computed("out") > 0);
    for (const auto& entry : fs::recursive_directory_iterator(at("out")))
      EXPECT_THAT(entry.path().extension(), testing::Not(testing::AnyOf(".tmp", ".tiles")));
  }
  EXPECT_GT(rename, 10);
  EXPECT_TRUE(resumed_within_the_slide);
}

TEST_F(Promises, AKilledRankEndsTheJobAndIsNotACrash) {
  make_slide("a.tif", {1500, 1100});
  EXPECT_THAT(run(detect("out"), with_fault(3, "tile", 6, "9", {"FAULT_RANK=1"})), Ends(128 + SIGKILL, ""));
  ASSERT_THAT(run(detect("out"), {2}), Ends(0, ""));
  EXPECT_EQ(results("out"), clean());
}

TEST_F(Promises, ASignalToOneRankStopsAllAndLosesNothing) {
  make_slide("a.tif", {2300, 2100});
  const auto wanted = clean();
  for (const int signal : {SIGUSR1, SIGTERM}) {
    fs::remove_all(at("out"));
    ASSERT_THAT(run(detect("out"), with_fault(2, "tile", 18, std::to_string(signal), {"FAULT_RANK=1"})),
                Ends(75, "resume"));
    EXPECT_EQ(record("out")["state"], "stopped");
    const int64_t before = tiles_computed("out");
    EXPECT_GT(before, 0);
    ASSERT_THAT(run(detect("out"), {3}), Ends(0, ""));
    EXPECT_EQ(before + tiles_computed("out"), tiles_computed("clean"));
    EXPECT_EQ(results("out"), wanted);
  }
}

TEST_F(Promises, MaxTimeStopsResumably) {
  make_slide("a.tif");
  ASSERT_THAT(run(detect("out", {"--max-time", "00:00:00"}), {2}), Ends(75, "resume"));
  ASSERT_THAT(run(detect("out", {"--max-time", "1h"})), Ends(0, ""));
  EXPECT_EQ(results("out"), clean());
}

TEST_F(Promises, OnlyNewChangedOrMissingWorkIsRedone) {
  for (const char* name : {"changed.tif", "deleted.tif", "kept.tif"}) make_slide(name);
  ASSERT_THAT(run(detect("out")), Ends(0, ""));
  fs::remove(at("in/changed.tif"));
  fs::remove(at("out/deleted.csv"));
  for (const char* name : {"changed.tif", "new.tif"}) make_slide(name);
  ASSERT_THAT(run(detect("out")), Ends(0, "1 input already done"));
  EXPECT_EQ(results("out"), clean());
}

TEST_F(Promises, ResultsOfOtherSettingsOrSlidesAreNotReplacedUnasked) {
  make_slide("a.tif");
  make_slide("b.tif");
  ASSERT_THAT(run(detect("out")), Ends(0, ""));
  const auto before = results("out");
  const Words stricter{"--threshold", "0.6"};
  EXPECT_THAT(run(detect("out", stricter)), Ends(2, "threshold was 0.26 and is now 0.6"));
  EXPECT_THAT(run({"detect", make_slide("other/a.tif"), "-o", "out", "--tile", "128"}),
              Ends(1, "another slide named a"));
  EXPECT_EQ(results("out"), before);

  fs::remove_all(at("in/other"));
  ASSERT_THAT(run(Words{"detect", "in/a.tif", "-o", "out", "--tile", "128", "--overwrite"} + stricter),
              Ends(0, ""));
  EXPECT_THAT(run(detect("out", stricter)),
              Ends(3, "b.tif: its results in the output folder are of other settings"));
  EXPECT_EQ(results("out").at("b.csv"), before.at("b.csv"));
  EXPECT_NE(results("out").at("a.csv"), before.at("a.csv"));
}

TEST_F(Promises, AFileThatWeDidNotWriteIsNeverReplaced) {
  make_slide("a.tif");
  make_slide("b.tif");
  put("out/a.csv", "a year of annotations");
  EXPECT_THAT(run(detect("out", {"--overwrite"})), Ends(3, "was not written by oncoscale"));
  EXPECT_EQ(contents(at("out/a.csv")), "a year of annotations");
  put("site/report.html", "mine");
  EXPECT_THAT(run(detect("site", {"--overwrite"}), {2}), Ends(1, "was not written by oncoscale"));
  EXPECT_EQ(contents(at("site/report.html")), "mine");
}

TEST_F(Promises, ABadSlideCostsASlide) {
  for (const char* name : {"with space.v1.2.tif", "x/same.tif", "y/same.tif"}) make_slide(name);
  const auto good = clean();
  put("in/truncated.svs", contents(at("in/x/same.tif")).substr(0, 30'000));
  put("in/empty.svs", "");
  put("in/text.svs", "Access denied\n");
  io::Image blank({900, 700});
  io::fill(blank.view(), {240, 240, 242});
  save_tiled(at("in/blank.tif"), blank, {.mpp = 0.5});
  put("in/unscaled.png", io::encode_png(blank));

  ASSERT_THAT(run(detect("out"), {3}), Ends(3, "4 failed"));
  using testing::Pair;
  EXPECT_THAT(states(),
              testing::ElementsAre(
                  Pair("blank", "done: "), Pair("empty", HasSubstr("failed: the file is empty")),
                  Pair("text", HasSubstr("failed: not a slide")), Pair("truncated", HasSubstr("cut short")),
                  Pair("unscaled", HasSubstr("pass --mpp")), Pair("with space.v1.2", "done: "),
                  Pair("x_same", "done: "), Pair("y_same", "done: ")));
  EXPECT_THAT(results("out"), testing::IsSupersetOf(good));
  EXPECT_EQ(contents(at("out/blank.csv")), "x,y,score\n");
  for (const char* text : {"in/truncated.svs", "in/text.svs", "no tissue was found"})
    EXPECT_NE(contents(at("out/report.html")).find(text), std::string::npos) << text;

  put("in/x/same.tif", "");
  EXPECT_THAT(run(detect("out")), Ends(3, "the outputs named x_same are from an earlier run"));
}

TEST_F(Promises, ABadTileCostsATile) {
  const fs::path file = make_slide("a.tif", {1000, 800});
  clean({"--no-mask"});
  damage_tile(file, 5);
  ASSERT_THAT(run(detect("out", {"--no-mask"}), {2}), Ends(3, "1 source tile"));
  EXPECT_THAT(states()["a"],
              testing::StartsWith(
                  "partial: 1 source tile (0.0164 mm²) could not be read, the first at x 256, y 256"));
  EXPECT_NE(contents(at("out/report.html")).find("256 × 256 pixels at x 256, y 256"), std::string::npos);

  const auto away_from_it = [&](const std::string& output) {
    const std::vector<double> x = Hdf5Dataset(at(output) / "a.cells.h5", "x").values;
    const std::vector<double> y = Hdf5Dataset(at(output) / "a.cells.h5", "y").values;
    std::vector<std::pair<double, double>> points;
    for (std::size_t i = 0; i < x.size(); ++i) {
      if (std::max(std::abs(x[i] - 384), std::abs(y[i] - 384)) > 128 + 24) points.emplace_back(x[i], y[i]);
    }
    return points;
  };
  EXPECT_GT(away_from_it("out").size(), 200);
  EXPECT_EQ(away_from_it("out"), away_from_it("clean"));
}

TEST_F(Promises, ASlideThatCrashedTheJobIsSetAsideUntilARetry) {
  make_slide("crashes.tif");
  make_slide("good.tif");
  const auto wanted = clean();
  for (const auto& [signal, tile] :
       {std::pair{SIGSEGV, 1}, {SIGABRT, 3}, {SIGBUS, 4}}) {  // in the survey, and after it
    fs::remove_all(at("out"));
    const Launch crashing = with_fault(1, "tile", tile, std::to_string(signal), {"FAULT_PATH=crashes"});
    ASSERT_THAT(run(detect("out"), crashing), Ends(128 + signal, ""));
    ASSERT_THAT(run(detect("out"), crashing), Ends(3, "set aside"));
    EXPECT_EQ(states()["good"], "done: ");
    ASSERT_THAT(run(detect("out", {"--retry-failed"}), {2}), Ends(0, ""));
    EXPECT_EQ(results("out"), wanted);
  }
}

TEST_F(Promises, AnUnwritableOutputEndsEveryRank) {
  make_slide("a.tif");
  put("file", "");
  EXPECT_THAT(run(detect("file/out"), {3}), Ends(1, "choose an output folder that you can write to"));
}

TEST_F(Promises, ADiskThatFillsAtAnyWriteLosesNothing) {
  make_slide("a.tif", {200, 200});
  const auto wanted = clean({"--save-map"});
  int write = 1;
  for (;; write += 2) {
    fs::remove_all(at("out"));
    const Finished full =
        run(detect("out", {"--save-map"}), with_fault(0, "write", write, "full", {"FAULT_PATH=/out/"}));
    if (full.code == 0) break;
    ASSERT_THAT(full, Ends(1, "No space left on device; make room")) << write;
    EXPECT_THAT(results("out"), testing::IsSubsetOf(wanted));
    ASSERT_THAT(run(detect("out", {"--save-map"})), Ends(0, "")) << write;
    EXPECT_EQ(results("out"), wanted) << write;
  }
  EXPECT_GT(write, 15);
  EXPECT_THAT(run(detect("two"), with_fault(2, "write", 1, "full", {"FAULT_PATH=/two/", "FAULT_RANK=1"})),
              Ends(1, "rank 1: cannot write"));
}

TEST_F(Promises, MemoryDoesNotGrowWithThePixels) {
  io::Image tile = tissue_image({256, 256});
  const auto peak = [&](int64_t height) {
    const std::string name = std::to_string(height);
    io::write_tiff(at(name + ".tif"), {.size = {6144, height}, .mpp = 0.125},
                   [&](int, const Rect&, const io::ImageView& out) { io::copy_pixels(tile.view(), out); });
    EXPECT_THAT(run({"detect", name + ".tif", "-o", name, "--threads", "1"}), Ends(0, ""));
    return record(name)["peak_memory_bytes"].get<int64_t>();
  };
  const int64_t more_pixel_bytes = int64_t{3} * 6144 * 6144 * 4;
  EXPECT_LT(peak(int64_t{5} * 6144) - peak(6144), more_pixel_bytes / 10);
}

}  // namespace
}  // namespace oncoscale::test
