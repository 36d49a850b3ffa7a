#include "detection/matching.hpp"
#include "tests/support/files.hpp"

namespace oncoscale::test {
namespace {

class Tables : public InFolder {
 protected:
  std::vector<double> read(std::string_view text) {
    std::vector<double> numbers;
    for (const Level0Point& point : detection::read_points(put("a.csv", text)))
      numbers.insert(numbers.end(), {point.x, point.y});
    return numbers;
  }
  std::string refusal(std::string_view text) {
    return error_of([&] { read(text); });
  }
};

TEST_F(Tables, AsPeopleSaveThemGiveTheCleanResult) {
  for (const char* text :
       {"x,y\n1.5,2\n1300,4.25\n", "x,y\r\n1.5,2\r\n1300,4.25", "x,y\r1.5,2\r1300,4.25\r",
        "\xef\xbb\xbfX,Y\n1.5,2\n1300,4.25\n", "x;y\n1,5;2\n1.300,0;4,25\n", "y\tx\n2\t1.5\n4.25\t1300\n",
        "x | y\n1.5 | 2\n1.3e3 | 4.25\n", "sep=;\nx;y\n1.5;2\n1300;4.25\n",
        "Nuclei, by eye\n\nx,y\n\n1.5,2\n,\n# a note\n1300,4.25,\n", "x,y\n1.5,2\nx,y\n1300,4.25\n",
        "\"note\",\"X (px)\",\"Y (px)\"\n\"a, \"\"b\"\"\nc\",\"1.5\",2\n,\"1,300.0\",4.25\n"}) {
    EXPECT_THAT(read(text), testing::ElementsAre(1.5, 2, 1300, 4.25)) << text;
  }
}

TEST_F(Tables, OnePastTheLimitIsRefusedBeforeItsRowsAreRead) {
  const fs::path path = put("a.csv", "x,y\nthis row would be refused, if it were read\n");
  fs::resize_file(path, (1 << 30) + 1);
  EXPECT_THAT(error_of([&] { detection::read_points(path); }), HasSubstr("limit of 1024 MiB"));
}

TEST_F(Tables, WhatIsAmbiguousOrWrongIsNamedWithItsLine) {
  EXPECT_THAT(refusal("x,y\n1,2\n\"1,300\",4\n"),
              HasSubstr("line 3: x is '1,300', whose comma could mark decimals or thousands"));
  EXPECT_THAT(refusal("x,y\n1,5,2,5\n"), HasSubstr("line 2: 4 cells under a header of 2"));
  EXPECT_THAT(refusal("x,y\n1,two\n"), HasSubstr("line 2: y is 'two'"));
  EXPECT_THAT(refusal("x,y\n1,NA\n"), HasSubstr("line 2: y is missing"));
  EXPECT_THAT(refusal("x,y\n\"1,2\n3,4\n"), HasSubstr("line 2: a quotation mark is never closed"));
  EXPECT_THAT(refusal("x,y,X\n1,2,3\n"), HasSubstr("2 columns are called x"));
  EXPECT_THAT(refusal("1,2\n3,4\n"), HasSubstr("no header row with the columns x and y"));
  EXPECT_THAT(refusal(std::string("x\0,\0y\0", 6)), HasSubstr("save it as CSV UTF-8"));
}

}  // namespace
}  // namespace oncoscale::test
