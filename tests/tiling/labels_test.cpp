#include <rapidcheck.h>

#include "io/gzip.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"
#include "tests/support/slides.hpp"
#include "tiling/labels/labeller.hpp"

namespace oncoscale::test {
namespace {

using testing::ElementsAre;
using tiling::Outline;

bool encloses(const Outline& outline, double x, double y) {
  bool inside = false;
  for (const auto& ring : outline.rings) {
    for (std::size_t i = 0, j = ring.size() - 1; i < ring.size(); j = i++) {
      if ((ring[i].y > y) != (ring[j].y > y) &&
          x < ring[i].x + (ring[j].x - ring[i].x) * (y - ring[i].y) / (ring[j].y - ring[i].y))
        inside = !inside;
    }
  }
  return inside;
}

TEST(Area, SharesMatchACountOfPixels) {
  EXPECT_TRUE(rc::check([] {
    const auto outlines = [] {
      std::vector<Outline> all(*rc::gen::inRange(0, 4), {.rings = {{}}});
      for (Outline& outline : all) {
        outline.rings[0].resize(*rc::gen::inRange(3, 8));
        for (Level0Point& point : outline.rings[0])
          point = {*rc::gen::resize(100, rc::gen::inRange(-200, 1400)) / 7.0,
                   *rc::gen::resize(100, rc::gen::inRange(-200, 1400)) / 7.0};
      }
      return all;
    };
    const std::vector<Outline> added = outlines();
    const std::vector<Outline> cut = outlines();
    tiling::Area area({150, 150}, 1);
    tiling::Area cuts({150, 150}, 1);
    for (const Outline& outline : added) area.add(outline);
    for (const Outline& outline : cut) cuts.add(outline);
    area.subtract(cuts);
    for (const int corner : {0, 40, 100}) {
      int pixels = 0;
      for (int i = 0; i < 64 * 64; ++i) {
        const int x = corner + i % 64;
        const int y = corner + i / 64;
        const auto covers = [&](const Outline& outline) { return encloses(outline, x + 0.5, y + 0.5); };
        pixels +=
            std::max(x, y) < 150 && std::ranges::any_of(added, covers) && std::ranges::none_of(cut, covers)
                ? 1
                : 0;
      }
      RC_ASSERT(std::abs(area.share(corner, corner, 64, 64) - pixels / 4096.0) < 0.02);
    }
  }));
}

/// On a slide of six tiles of 100 pixels in a row.
class Labels : public InFolder {
 protected:
  /// A letter a tile: tumour, normal (if it proves dense), or '-'.
  std::string label(const fs::path& file, Rect bounds = {}) {
    const io::SlideRecord slide{.size = {600, 100}, .bounds = bounds};
    const tiling::Labeller labeller(rules, {.annotations = file}, file, slide, 100);
    warnings = labeller.warnings();
    std::string letters;
    for (int64_t x = 0; x < 600; x += 100) letters += "-nt"[1 + labeller.label({x, 0, 100, 100})];
    return letters;
  }

  static std::string asap(const std::string& group, int left, int right) {
    return fmt::format(
        R"(<Annotation Type="Polygon" PartOfGroup="{0}"><Coordinates><Coordinate Order="2" X="{2}" Y="100"/><Coordinate Order="0" X="{1},0" Y="0"/>)"
        R"(<Coordinate Order="1" X="{2}" Y="0"/><Coordinate Order="3" X="{1}" Y="100"/></Coordinates></Annotation>)",
        group, left, right);
  }
  static std::string ring(int left, int right) {
    return fmt::format("[[{0},0],[{1},0],[{1},100],[{0},100],[{0},0]]", left, right);
  }

  tiling::LabelRules rules;
  std::vector<std::string> warnings;
};

TEST_F(Labels, AsapGroupsAreCutOutAndUnknownOnesAreNotGuessed) {
  const fs::path file = put(
      "a.xml",
      "<ASAP_Annotations><Annotations>" + asap("_0", 49, 350) + asap("inner", 200, 300) +
          asap("Stroma", 500, 510) +
          R"(</Annotations><AnnotationGroups><Group Name="inner" PartOfGroup="_2"/></AnnotationGroups></ASAP_Annotations>)");
  EXPECT_EQ(label(file), "ttn-n-") << "51% is tumour, and 50% is not";
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("'Stroma'")));
  rules.tumour_classes.emplace_back("stroma");
  rules.tumour_share = 0.05;
  EXPECT_EQ(label(file), "ttntnt");
}

TEST_F(Labels, ImageScopeHasEllipsesAndNegativeRegions) {
  const auto region = [](int type, int negative, int left, int right) {
    return fmt::format(
        R"(<Region Type="{}" NegativeROA="{}"><Vertices><Vertex X="{}" Y="0"/><Vertex X="{}" Y="100"/></Vertices></Region>)",
        type, negative, left, right);
  };
  const fs::path file = put("a.xml", "<Annotations><Annotation><Regions>" + region(1, 0, 0, 200) +
                                         region(1, 1, 100, 200) + region(2, 0, 300, 400) +
                                         region(4, 0, 500, 600) + "</Regions></Annotation></Annotations>");
  EXPECT_EQ(label(file), "tnntnn");
  rules.tumour_share = 0.8;
  EXPECT_EQ(label(file), "tnn-nn") << "a circle is 79% of its square";
}

TEST_F(Labels, QuPathCountsFromTheBoundsAndHasHoles) {
  const auto feature = [](const std::string& properties, const std::string& rings) {
    return R"({"type":"Feature","properties":{)" + properties +
           R"(},"geometry":{"type":"MultiPolygon","coordinates":[[)" + rings + "]]}}";
  };
  const std::string features =
      "[" + feature(R"("classification":{"name":"Tumor: Positive"})", ring(0, 300) + "," + ring(100, 200)) +
      "," + feature(R"("objectType":"cell")", ring(400, 500)) + "]";
  EXPECT_EQ(label(put("a.json", features)), "tntnnn");
  EXPECT_EQ(
      label(put("a.geojson.gz", io::gzip_member(R"({"features":)" + features + "}")), {100, 0, 500, 100}),
      "ntntnn");
  EXPECT_EQ(label(put("a.geojson", feature("", ring(0, 100)))), "tnnnnn");
}

TEST_F(Labels, AMaskImageMayHaveAnySizeAndAnyValueForTumour) {
  for (const int64_t side : {10, 300}) {
    io::Image mask({6 * side, side});
    io::fill(mask.view().part({0, 0, side + side * 6 / 10, side}), {2, 2, 2});
    io::fill(mask.view().part({4 * side, 0, side, side}), {1, 1, 1});
    for (const fs::path& file :
         {put("m.png", io::encode_png(mask)),
          save_tiled(at("m.tif"), mask, {.tile = 64, .codec = io::TiffLayout::Codec::deflate})}) {
      rules.tumour_value.reset();
      EXPECT_EQ(label(file), "ttnnnn");
      rules.tumour_value = 1;
      EXPECT_EQ(label(file), "nnnntn");
    }
  }
}

TEST_F(Labels, BadAnnotationsSayWhy) {
  const auto error = [&](const char* name, const std::string& bytes) {
    return error_of([&] { label(put(name, bytes)); });
  };
  EXPECT_THAT(error("a.xml", "<Annotations>"), HasSubstr("a.xml: not XML"));
  EXPECT_THAT(error("a.xml", "<svg/>"), HasSubstr("neither ASAP's nor"));
  EXPECT_THAT(error("a.xml", "<ASAP_Annotations><Annotations>" + asap("_0", 700, 800) +
                                 "</Annotations></ASAP_Annotations>"),
              HasSubstr("another slide's"));
  EXPECT_THAT(error("a.json", R"({"name":1})"), HasSubstr("not GeoJSON"));
  EXPECT_THAT(error("a.json", std::string(100'000, '[')), HasSubstr("nested"));
  EXPECT_THAT(error("a.json.gz", io::gzip_member("[]").substr(0, 14)), HasSubstr("cut short"));
  EXPECT_THAT(error("a.png", io::encode_png(io::Image({100, 100}))), HasSubstr("not the shape"));
}

TEST_F(Labels, NormalTilesMustBeDense) {
  io::Image tile({10, 10});
  io::fill(tile.view(), {150, 149, 150});
  io::fill(tile.view().part({0, 0, 10, 2}), {150, 150, 150});
  EXPECT_FALSE(rules.is_dense(tile.view(), 100));
  tile.rgb[0] = 0;
  EXPECT_TRUE(rules.is_dense(tile.view(), 100));
}

TEST_F(Labels, AFolderIsMatchedByName) {
  std::vector<io::Input> inputs{{.name = "a.1"}, {.name = "B"}, {.name = "c"}, {.name = "d"}};
  for (const char* name : {"a.1.xml", "deep/b_Mask.tif", "c.geojson.gz", "d_thumb.png", "d.csv"})
    put(name, "");
  tiling::attach_labels(inputs, at(""));
  const auto has = [&](const char* name) {
    return testing::Field(&io::Input::annotations, at(name).string());
  };
  EXPECT_THAT(inputs, ElementsAre(has("a.1.xml"), has("deep/b_Mask.tif"), has("c.geojson.gz"),
                                  testing::Field(&io::Input::annotations, "")));
  for (const char* name : {"d.xml", "d.json"}) put(name, "");
  EXPECT_THAT(error_of<UsageError>([&] { tiling::attach_labels(inputs, at("")); }),
              HasSubstr("could label d"));
}

TEST_F(Labels, RealFilesOfEachToolAreRead) {
  SKIP_WITHOUT(real_data("annotations"));
  const auto read = [](const char* name) {
    return tiling::read_outlines(real_data("annotations") / name, {});
  };
  EXPECT_THAT(read("asap-CMU-1_segmentation.xml").at(0).classes, ElementsAre("malignant"));
  EXPECT_EQ(read("qupath05.geojson").size(), 3);
  tiling::Area first({1000, 1000}, 0.25);
  first.add(read("imagescope-TCGA-2Z-A9J9-01A-01-TS1.xml").at(0));
  EXPECT_NEAR(first.share(0, 0, 1000, 1000) * 1e6, 619.5, 1) << "the area that ImageScope itself states";
}

}  // namespace

}  // namespace oncoscale::test
