// The four promises of docs/architecture.md, held against `tile`.
#include <nlohmann/json.hpp>

#include <csignal>

#include "tests/support/errors.hpp"
#include "tests/support/stores.hpp"

namespace oncoscale::test {
namespace {

using testing::ElementsAre;
using testing::Pair;

class TilePromises : public Tiling {
 protected:
  void make_cohort() {
    make_slide("large.tif", {1300, 900});
    for (int i = 0; i < 5; ++i) make_slide(fmt::format("small{}.tif", i), {90 + 50 * i, 130});
  }

  void expect_each_tile_once(const std::vector<std::string>& wanted) {
    EXPECT_EQ(tiles_of(at("out")), wanted);
    EXPECT_EQ(rows_in_parts(at("out")), std::ssize(wanted));
    for (const auto& entry : fs::recursive_directory_iterator(at("out")))
      EXPECT_THAT(entry.path().filename().string(), testing::Not(testing::HasSubstr(".tmp")));
  }

  const Words small_parts{"--part-size", "120K"};
};

TEST_F(TilePromises, TilesAreTheSameOnAnyRanksWithAnyScheduler) {
  make_cohort();
  const Words options{"--overlap", "8"};
  const auto wanted = clean(options);
  int launch = 0;
  for (const char* scheduler : {"pipelined", "greedy", "round-robin", "dynamic"}) {
    fs::remove_all(at("out"));
    const int ranks = 2 + ++launch % 2;
    ASSERT_THAT(run(tile("out", options + small_parts +
                                    Words{"--scheduler", scheduler, "--threads", std::to_string(launch),
                                          "--writers", std::to_string(launch)}),
                    {ranks}),
                Ends(0, ""));
    expect_each_tile_once(wanted);
  }
}

TEST_F(TilePromises, OneLargeSlideIsSharedAndIdleRanksDoNotHang) {
  make_slide("a.tif", {1300, 900});
  ASSERT_THAT(run(tile("out", {"--scheduler", "greedy"}), {3}), Ends(0, ""));
  for (int rank = 0; rank < 3; ++rank) EXPECT_GT(record("out")["ranks"][rank]["tiles"], 50);
  make_slide("a.tif", {1, 1});
  for (const std::string codec : {"jpeg", "raw"})
    EXPECT_THAT(run(tile(codec, {"--no-mask", "--codec", codec}), {4}), Ends(0, "1 tile from"));
}

TEST_F(TilePromises, AKillBeforeAnyRenameIsResumedOnOtherRanks) {
  make_cohort();
  const auto wanted = clean();
  std::set<int64_t> redone;
  for (int rename = 1;; ++rename) {
    fs::remove_all(at("out"));
    const Finished killed = run(tile("out", small_parts + Words{"--report-slides", "1"}),
                                with_fault(2, "rename", rename, "9", {"FAULT_PATH=/out/"}));
    if (killed.code == 0) break;
    ASSERT_THAT(killed, Ends(128 + SIGKILL, ""));
    ASSERT_THAT(run(tile("out"), {rename % 2 == 0 ? 0 : 3}), Ends(0, "")) << rename;
    expect_each_tile_once(wanted);
    redone.insert(tiles_computed("out"));
  }
  EXPECT_GE(redone.size(), 4) << "each part that was committed saves its work";
}

TEST_F(TilePromises, AKillInsideACollectiveWriteIsToo) {
  make_cohort();
  ASSERT_THAT(
      run(tile("out", small_parts), with_fault(3, "write", 2, "9", {"FAULT_PATH=.tmp", "FAULT_RANK=1"})),
      Ends(128 + SIGKILL, ""));
  ASSERT_THAT(run(tile("out"), {2}), Ends(0, ""));
  expect_each_tile_once(clean());
}

TEST_F(TilePromises, ASignalToOneRankStopsAllAndLosesNothing) {
  make_slide("a.tif", {2300, 2100});
  const Words options{"--codec", "zstd", "--threads", "1"};
  const auto wanted = clean(options);
  ASSERT_THAT(run(tile("out", options), with_fault(2, "tile", 40, std::to_string(SIGTERM), {"FAULT_RANK=1"})),
              Ends(75, "resume"));
  const int64_t before = tiles_computed("out");
  EXPECT_GT(before, 0);
  EXPECT_THAT(tiles_of(at("out")), ElementsAre()) << "the index has only whole slides";
  ASSERT_THAT(run(tile("out", options), {3}), Ends(0, ""));
  EXPECT_EQ(before + tiles_computed("out"), std::ssize(wanted));
  expect_each_tile_once(wanted);
}

TEST_F(TilePromises, SlidesAreAddedToAFinishedStoreEvenWithoutItsIndexOrItsFirstSlides) {
  make_slide("b.tif");
  ASSERT_THAT(run(tile("out")), Ends(0, ""));
  for (const char* name : {"a.tif", "c.tif"}) make_slide(name);
  const auto wanted = clean();
  ASSERT_THAT(run(tile("out", {}, "in/c.tif"), {2}), Ends(0, ""));
  fs::remove(at("out/index.h5"));
  fs::remove(at("in/b.tif"));
  ASSERT_THAT(run(tile("out", {}, put("list.txt", "in/a.tif\nin/c.tif\n"))), Ends(0, "1 input already done"));
  expect_each_tile_once(wanted);
}

TEST_F(TilePromises, NothingIsReplacedUnasked) {
  const std::string first = contents(make_slide("a.tif"));
  ASSERT_THAT(run(tile("out")), Ends(0, ""));
  const auto before = tiles_of(at("out"));
  EXPECT_THAT(run(tile("out", {"--codec", "raw", "--overwrite"}), {2}),
              Ends(2, R"(codec was "jpeg" and is now "raw")"));
  make_slide("a.tif");
  EXPECT_THAT(run(tile("out")), Ends(1, "pass --overwrite"));
  EXPECT_EQ(tiles_of(at("out")), before);
  ASSERT_THAT(run(tile("out", {"--overwrite"})), Ends(0, ""));
  EXPECT_EQ(tiles_of(at("out")), clean());
  put("in/a.tif", first);
  ASSERT_THAT(run(tile("out", {"--overwrite"})), Ends(0, "already done"));
  EXPECT_EQ(tiles_of(at("out")), before);

  for (const std::string name : {"index.h5", "report.html", "part-00000.h5"}) {
    put(fs::path(name + ".d") / name, "mine");
    EXPECT_THAT(run(tile(name + ".d", {"--overwrite"})),
                name.starts_with("part") ? Ends(0, "left out") : Ends(1, "not be replaced"));
    EXPECT_EQ(contents(at(fs::path(name + ".d") / name)), "mine");
  }
}

TEST_F(TilePromises, ABadSlideCostsASlideAndABadTileATile) {
  make_slide("good.tif");
  const fs::path holed = make_slide("holed.tif");
  auto wanted = clean();
  wanted.erase(wanted.begin() + 20 + 6);
  damage_tile(holed, 6);
  for (std::uint32_t i = 0; i < 4; ++i)
    damage_tile(i == 0 ? make_slide("ruined.tif", {128, 128}) : at("in/ruined.tif"), i);
  put("in/text.svs", "Access denied\n");
  io::Image blank({900, 700});
  io::fill(blank.view(), {240, 240, 242});
  save_tiled(at("in/blank.tif"), blank, {.mpp = 0.5});
  for (const Words& options : {Words{}, Words{}, Words{"--retry-failed"}}) {
    ASSERT_THAT(run(tile("out", options), {2}), Ends(3, "2 failed"));
    EXPECT_THAT(
        states(),
        ElementsAre(
            Pair("blank", "done: "), Pair("good", "done: "),
            Pair(
                "holed",
                HasSubstr("partial: 1 source tile (0.00102 mm²) could not be read, the first at x 64, y 64")),
            Pair("ruined", HasSubstr("failed: damaged JPEG")),
            Pair("text", HasSubstr("failed: not a slide"))));
    expect_each_tile_once(wanted);
  }
  EXPECT_THAT(run({"detect", "out", "-o", "cells"}), Ends(3, "lost when the slide was tiled"));
}

TEST_F(TilePromises, ASlideThatCrashedTheJobIsSetAsideUntilARetry) {
  make_slide("crashes.tif");
  make_slide("good.tif");
  const Launch crashing = with_fault(1, "tile", 10, std::to_string(SIGSEGV), {"FAULT_PATH=crashes"});
  ASSERT_THAT(run(tile("out"), crashing), Ends(128 + SIGSEGV, ""));
  ASSERT_THAT(run(tile("out"), crashing), Ends(3, "set aside"));
  ASSERT_THAT(run(tile("out", {"--retry-failed"}), {2}), Ends(0, ""));
  expect_each_tile_once(clean());
}

TEST_F(TilePromises, ADiskThatFillsOnAnyRankEndsEveryRankAndLosesNothing) {
  make_slide("a.tif", {900, 700});
  const auto wanted = clean();
  int failures = 0;
  for (const auto& [rank, step] : {std::pair{"0", 7}, {"1", 1}}) {
    for (int write = 1;; write += step, ++failures) {
      fs::remove_all(at("out"));
      const Finished full =
          run(tile("out", small_parts),
              with_fault(2, "write", write, "full", {"FAULT_PATH=/out/", std::string("FAULT_RANK=") + rank}));
      if (full.code == 0) break;
      ASSERT_THAT(full, Ends(1, "cannot write")) << write;
      ASSERT_THAT(run(tile("out")), Ends(0, "")) << write;
      expect_each_tile_once(wanted);
    }
  }
  EXPECT_GT(failures, 6);
}

TEST_F(TilePromises, MemoryDoesNotGrowWithTheStore) {
  io::Image pixels = tissue_image({256, 256});
  const auto peak = [&](int64_t height) {
    const std::string name = std::to_string(height);
    io::write_tiff(at(name + ".tif"), {.size = {4096, height}},
                   [&](int, const Rect&, const io::ImageView& out) { io::copy_pixels(pixels.view(), out); });
    EXPECT_THAT(run({"tile", name + ".tif", "-o", name, "--no-mask", "--codec", "raw", "--part-size", "8M"}),
                Ends(0, ""));
    return record(name)["peak_memory_bytes"].get<int64_t>();
  };
  EXPECT_LT(peak(int64_t{3} * 9216) - peak(9216), int64_t{3} * 4096 * 9216 * 2 / 10);
}

}  // namespace

}  // namespace oncoscale::test
