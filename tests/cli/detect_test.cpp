#include <zlib.h>

#include "detection/matching.hpp"
#include "io/tables/table.hpp"
#include "tests/support/command.hpp"
#include "tests/support/image_files.hpp"
#include "tests/support/random_classifier.hpp"
#include "tests/support/slides.hpp"

namespace oncoscale::test {
namespace {

using detection::read_points;
using testing::Not;

class Detect : public Command {
 protected:
  void make_slide(const std::string& name, Size size = {700, 500}) {
    save_tiled(at(name), tissue_image(size), {.mpp = 0.5});
  }

  static std::string gunzip(const fs::path& file) {
    std::string text(1 << 24, '\0');
    gzFile stream = gzopen(file.c_str(), "rb");
    text.resize(std::max(0, gzread(stream, text.data(), 1 << 24)));
    EXPECT_EQ(gzclose(stream), Z_OK);
    return text;
  }
};

TEST_F(Detect, FindsTheNucleiOfASyntheticSlideWithEitherModel) {
  ASSERT_THAT(run({"synthesize", "s.tif", "--width", "1200", "--height", "1000"}), Ends(0, "synthetic"));
  for (const std::string model : {"nuclei", "lenet"}) {
    ASSERT_THAT(run({"evaluate", model, "s.tif", "-o", model}, {2}), Ends(0, "F1"));
    const io::Json metrics = io::Json::parse(contents(at(model) / "metrics.json"));
    EXPECT_GT(metrics["f1"], 0.9) << model;
    EXPECT_EQ(metrics["annotated"], read_points(at("s.truth.csv")).size());
    EXPECT_THAT(contents(at(model) / "report.html"), HasSubstr("CC BY-NC-SA 4.0"));
  }
}

TEST_F(Detect, AllOutputsHoldTheSameSortedNuclei) {
  make_slide("a.tif");
  ASSERT_THAT(run({"detect", "a.tif", "-o", "out"}), Ends(0, "report.html"));
  const std::vector<double> x = Hdf5Dataset(at("out/a.cells.h5"), "x").values;
  const std::vector<double> y = Hdf5Dataset(at("out/a.cells.h5"), "y").values;
  const std::vector<double> score = Hdf5Dataset(at("out/a.cells.h5"), "score").values;
  const io::Json features = io::Json::parse(gunzip(at("out/a.geojson.gz")))["features"];
  ASSERT_GT(x.size(), 100);
  ASSERT_EQ(features.size(), x.size());
  EXPECT_EQ(record("out")["nuclei"], x.size());
  EXPECT_EQ(hdf5_attribute(at("out/a.cells.h5"), "format_version"), 1);

  io::TableReader table(at("out/a.csv"), {{"x"}});
  for (std::size_t i = 0; i < x.size(); ++i) {
    ASSERT_TRUE(table.next());
    EXPECT_EQ(table.number(0), x[i]);
    EXPECT_EQ(table.number(1), y[i]);
    EXPECT_NEAR(table.number(2).value(), score[i], 5.1e-5);
    EXPECT_EQ(features[i]["geometry"]["coordinates"], io::Json({x[i] + 0.5, y[i] + 0.5}));
    EXPECT_EQ(features[i]["properties"]["objectType"], "detection");
    EXPECT_TRUE(i == 0 || std::pair(y[i - 1], x[i - 1]) < std::pair(y[i], x[i]));
  }
  EXPECT_FALSE(table.next());
}

TEST_F(Detect, TheSavedMapIsTheClassifierOnEachMirroredPatch) {
  const Size size{53, 38};
  io::Image image(size);
  image.rgb = random_pixels(size, 1);
  put("a.png", io::encode_png(image));
  for (unsigned seed = 0; seed < 8; ++seed) {
    const RandomClassifier classifier(seed);
    const Size patch = classifier.patch;
    const int64_t stride = nn::network_stride(nn::load_model(put("m.onnx", classifier.onnx)));
    ASSERT_THAT(run({"detect", "a.png", "-o", "out", "--model", "m.onnx", "--mpp", "0.5", "--tile", "16",
                     "--no-mask", "--save-map", "--overwrite", "--precision", "fp32", "--stride",
                     std::to_string(stride), "--locate", seed % 2 == 0 ? "peaks" : "centroids"}),
                Ends(0, ""));
    const Hdf5Dataset map(at("out/a.map.h5"), "probability");
    ASSERT_THAT(map.dims, testing::ElementsAre(ceil_div(size.height, stride), ceil_div(size.width, stride)));
    const Size margin{ceil_div(patch.width - stride, 2), ceil_div(patch.height - stride, 2)};
    EXPECT_EQ(hdf5_attribute(at("out/a.map.h5"), "origin_x"),
              static_cast<double>(patch.width - 1 - 2 * margin.width) / 2);

    io::Image pixels(patch);
    for (int64_t i = 0; i < std::ssize(map.values); ++i) {
      for (int64_t k = 0; k < patch.area(); ++k) {
        std::copy_n(image.at(mirror(i % map.dims[1] * stride - margin.width + k % patch.width, size.width),
                             mirror(i / map.dims[1] * stride - margin.height + k / patch.width, size.height)),
                    3, &pixels.rgb[3 * k]);
      }
      ASSERT_NEAR(map.values[i], classifier.classify(pixels.rgb.data(), 3 * patch.width), 1e-4)
          << seed << " " << i;
    }
  }
}

TEST_F(Detect, TheTileSizeMovesNoNucleus) {
  make_slide("a.tif");
  for (const char* locate : {"peaks", "centroids"}) {
    std::vector<std::vector<double>> found;
    for (const char* tile : {"1024", "100", "37"}) {
      ASSERT_THAT(run({"detect", "a.tif", "-o", "out", "--overwrite", "--precision", "fp32", "--locate",
                       locate, "--tile", tile}),
                  Ends(0, ""));
      found.push_back(Hdf5Dataset(at("out/a.cells.h5"), "x").values);
    }
    EXPECT_GT(found[0].size(), 100);
    EXPECT_THAT(found, testing::Each(found[0])) << locate;
  }
}

TEST_F(Detect, PositionsAreInLevel0PixelsAtAnyScale) {
  const io::Image image = tissue_image({400, 300});
  io::Image doubled({800, 600});
  for (int64_t i = 0; i < doubled.size.area(); ++i)
    std::copy_n(image.at(i % 800 / 2, i / 800 / 2), 3, &doubled.rgb[3 * i]);
  put("a.png", io::encode_png(image));
  put("b.png", io::encode_png(doubled));
  ASSERT_THAT(run({"detect", put("m.csv", "path,mpp\na.png,0.5\nb.png,0.25\n"), "-o", "out", "--no-mask"}),
              Ends(0, ""));
  std::vector<double> wanted = Hdf5Dataset(at("out/a.cells.h5"), "x").values;
  for (double& x : wanted) x = (x + 0.5) * 2 - 0.5;
  EXPECT_GT(wanted.size(), 20);
  EXPECT_EQ(Hdf5Dataset(at("out/b.cells.h5"), "x").values, wanted);
}

TEST_F(Detect, EachSourceTileIsDecodedOnce) {
  make_slide("a.tif", {2048, 1536});
  ASSERT_THAT(run({"detect", "a.tif", "-o", "out", "--tile", "200"}), Ends(0, ""));
  EXPECT_EQ(record("out")["ranks"][0]["source_tiles_decoded"], 8 * 6);
}

TEST_F(Detect, AUsersMaskReplacesOurs) {
  make_slide("a.tif");
  // Transparent is not tissue.
  PngFile{.pixels = Pixels::filled({70, 50}, {255, 255, 255, 0}).paint({0, 0, 30, 50}, {255, 0, 0, 255})}
      .save(at("m.png"));
  ASSERT_THAT(run({"detect", put("m.csv", "path,mask\na.tif,m.png\n"), "-o", "out"}), Ends(0, ""));
  EXPECT_NEAR(std::ranges::max(Hdf5Dataset(at("out/a.cells.h5"), "x").values), 290, 10);
}

TEST_F(Detect, TheMethodsParagraphSaysWhichMaskWasUsed) {
  make_slide("a.tif");
  make_slide("b.tif");
  PngFile{.pixels = Pixels::filled({70, 50}, {255, 0, 0, 255})}.save(at("m.png"));
  const auto report_of = [&](const std::string& rows, const Words& options) {
    EXPECT_THAT(
        run(Words{"detect", put("m.csv", "path,mask\n" + rows), "-o", "out", "--overwrite"} + options),
        Ends(0, ""));
    const std::string page = contents(at("out/report.html"));
    return page.substr(page.find("For your methods section"));
  };
  EXPECT_THAT(report_of("a.tif,\n", {}),
              HasSubstr("detect). Glass and pen ink were left out by a tissue mask. Nuclei were"));
  EXPECT_THAT(
      report_of("a.tif,m.png\n", {}),
      HasSubstr("detect). Only the parts of each slide within a supplied mask were analysed. Nuclei were"));
  EXPECT_THAT(report_of("a.tif,m.png\nb.tif,\n", {}),
              HasSubstr("detect). In 1 of the 2 slides, only the parts within a supplied mask"));
  EXPECT_THAT(report_of("a.tif,m.png\n", {"--no-mask"}), HasSubstr("detect). Nuclei were"));
}

TEST_F(Detect, FileNamesStayTextInTheReportAndTheRecord) {
  const std::string name = "<img src=x onerror=alert(1)> \"&\xff";
  make_slide(name + ".tif");
  ASSERT_THAT(run({"detect", ".", "-o", "out"}), Ends(0, ""));
  EXPECT_TRUE(fs::exists(at("out") / (name + ".csv")));
  EXPECT_THAT(record("out")["inputs"][0]["name"].get<std::string>(), HasSubstr("<img src=x"));
  const std::string page = contents(at("out/report.html"));
  EXPECT_THAT(page, Not(HasSubstr("<img src=x")));
  for (const char* part :
       {"Thumbnail", "Tissue mask", "Density", "full resolution", "Time by stage", "not diagnosis"})
    EXPECT_NE(page.find(part), std::string::npos) << part;
}

TEST_F(Detect, AConfigFileGivesOptionsAndTheCommandLineWins) {
  make_slide("a.tif");
  put("c.ini", "# mine\r\n[detect]\r\nTile = 128\r\nno_mask\r\nthreshold: 0.9\r\noutput = \"out #1\"\r\n");
  ASSERT_THAT(run({"detect", "a.tif", "--config", "c.ini", "--threshold", "0.4"}), Ends(0, ""));
  const io::Json settings = record("out #1")["settings"];
  EXPECT_EQ(settings["tile"], 128);
  EXPECT_EQ(settings["mask"], false);
  EXPECT_EQ(settings["threshold"], 0.4);
}

TEST_F(Detect, WrongUsageIsExplainedAndWritesNothing) {
  const Words detect{"detect", "a.tif", "-o", "out"};
  EXPECT_THAT(run({"detect", "a.tif"}), Ends(2, "-o DIR"));
  EXPECT_THAT(run({"detects"}), Ends(2, "no command"));
  EXPECT_THAT(run(detect + Words{"--tile", "5000"}, {2}), Ends(2, "from 16 to 4096"));
  EXPECT_THAT(run(detect + Words{"--mpp", "40"}), Ends(2, "--mpp is '40'"));
  EXPECT_THAT(run(detect + Words{"--model", "gone.onnx"}), Ends(2, "no such model"));
  EXPECT_THAT(run(detect + Words{"--config", put("c.ini", "\ntiles = 3")}),
              Ends(2, "line 2: there is no option 'tiles'"));
  EXPECT_THAT(run(detect, {0, {"SLURM_STEP_NUM_TASKS=4"}}), Ends(2, "srun --mpi=pmix"));
  EXPECT_FALSE(fs::exists(at("out")));
}

TEST_F(Detect, EvaluateNeverScoresOurOwnOutputAsTruth) {
  make_slide("a.tif");
  const Words evaluate{"evaluate", "nuclei", "a.tif", "-o", "out"};
  EXPECT_THAT(run(evaluate), Ends(2, "no annotations"));
  ASSERT_THAT(run({"detect", "a.tif", "-o", "."}), Ends(0, ""));
  EXPECT_THAT(run(evaluate), Ends(2, "was written by oncoscale"));
  put("a.truth.csv", "x,y\n-50,-50\n");
  EXPECT_THAT(run(evaluate), Ends(0, "F1 0.000"));
}

TEST_F(Detect, InfoDescribesSlidesAndModels) {
  make_slide("a.tif");
  EXPECT_THAT(run({"info", "a.tif"}), Ends(0, "700 x 500 pixels"));
  EXPECT_THAT(run({"info", "lenet"}), Ends(0, "20 x 20 pixels, giving 2 outputs"));
  EXPECT_THAT(run({"info", "nuclei", "gone.svs"}), Ends(3, "gone.svs: cannot open"));
}

}  // namespace
}  // namespace oncoscale::test
