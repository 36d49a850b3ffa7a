#include <csignal>
#include <sstream>

#include "core/random.hpp"
#include "core/text.hpp"
#include "io/gzip.hpp"
#include "tests/support/command.hpp"
#include "tests/support/studies.hpp"

namespace oncoscale::test {
namespace {

using testing::AllOf;
using testing::Not;

std::vector<Words> rows_of(const std::string& text) {
  std::vector<Words> rows;
  for (const std::string_view line : split(trim(text), '\n')) {
    const auto fields = split(line, '\t');
    if (!line.empty()) rows.emplace_back(fields.begin(), fields.end());
  }
  return rows;
}

class Dmr : public Command {
 protected:
  /// It crosses from one stretch of a chromosome to the next, and is on two.
  Dmr() {
    for (int i = 0; i < 4; ++i)
      put(fmt::format("s{}.cov", i), study.text(i, "bismark-cov") + study.text(3 - i, "bismark-cov", "chrX"));
  }

  static Words job(const std::string& output) {
    return {"dmr", "--case", "s0.cov", "s1.cov", "--control", "s2.cov", "s3.cov", "-o", output};
  }
  [[nodiscard]] std::string table(const fs::path& output) const { return contents(at(output / "dmrs.tsv")); }
  [[nodiscard]] std::vector<Words> bed(const fs::path& output) const {
    return rows_of(contents(at(output / "dmrs.bed")));
  }

  const MadeStudy study{{.cases = 2, .cpgs = 30'000, .regions = 20, .start = 3'500'000}};
};

TEST_F(Dmr, TheOutputsAgreeOnCoordinatesAndSigns) {
  put("genes.gtf", "1\tx\tgene\t3000000\t9000000\t.\t+\t.\tgene_id \"G1\"; gene_name \"=<b>\";\n");
  ASSERT_THAT(run(job("out") + Words{"--genes", "genes.gtf"}),
              Ends(0, "regions at a false discovery rate of 0.05"));
  const auto rows = rows_of(table("out"));
  const auto found =
      std::ranges::find_first_of(rows, study.planted, [](const Words& row, const dmr::Region& truth) {
        return row[0] == "chr1" && row[1] == std::to_string(truth.begin) &&
               row[2] == std::to_string(truth.end) && truth.statistic > 0;
      });
  ASSERT_NE(found, rows.end());
  const Words& row = *found;
  EXPECT_NEAR(std::stod(row[7]), 0.5, 0.15);
  EXPECT_EQ(row[11], "'=<b>");
  EXPECT_GT(std::stod(row[14]), std::stod(row[17]));
  EXPECT_THAT(contents(at("out/dmrs.bed")),
              HasSubstr(fmt::format("chr1\t{}\t{}\t{}\t", row[1], row[2], row[3])));
  EXPECT_THAT(contents(at("out/dmrs.gff3")),
              HasSubstr(fmt::format("\t{}\t{}\t{}\t", std::stol(row[1]) + 1, row[2], row[10])));
  const auto [cases, controls] = study.sites.pooled(0);
  EXPECT_THAT(contents(at("out/control.bedGraph")),
              HasSubstr(fmt::format("\nchr1\t{}\t{}\t{:.3f}\n", study.sites.positions[0],
                                    study.sites.positions[0] + 1, controls.level())));
  EXPECT_THAT(contents(at("out/report.html")), AllOf(HasSubstr("=&#60;b&#62;"), Not(HasSubstr("=<b>"))));
}

TEST_F(Dmr, RanksThreadsFormatsAndOrderChangeNothing) {
  for (const Words& method :
       {Words{}, {"--method", "dhunter", "--min-coverage", "5", "--density", "1", "--threshold", "0.1"}}) {
    for (const char* output : {"one", "many", "mixed"}) fs::remove_all(at(output));
    ASSERT_THAT(run(job("one") + method + Words{"--threads", "1"}), Ends(0, ""));
    ASSERT_GT(bed("one").size(), 2);
    ASSERT_THAT(run(job("many") + method + Words{"--threads", "2"}, {3}), Ends(0, ""));
    EXPECT_EQ(results("many"), results("one"));

    for (int i = 0; const char* format : {"modkit", "methylkit", "dss", "bismark-report"}) {
      put(fmt::format("other/s{}.txt", i), io::gzip_member(study.text(3 - i, format, i == 0 ? "chrX" : "X") +
                                                           study.text(i, format, i == 0 ? "chr1" : "1")));
      ++i;
    }
    const std::string sorted = contents(at("s3.cov"));
    const auto lines = split(sorted, '\n');
    std::string unsorted;
    for (int64_t i = 0; i < std::ssize(lines); ++i)
      unsorted.append(lines[shuffled(i, std::ssize(lines), 1)]) += "\r\n";
    put("other/s3.txt", unsorted);
    put("other/sheet.csv",
        "My study\nFile;Group\ns2.txt;Normal\ns0.txt;Tumour\n\ns1.txt;tumour\ns3.txt;normal\n");
    ASSERT_THAT(run(Words{"dmr", "--samples", "other/sheet.csv", "-o", "mixed"} + method), Ends(0, ""));
    EXPECT_EQ(results("mixed"), results("one"));
  }
}

TEST_F(Dmr, FoldingJoinsACpgsTwoCytosines) {
  for (int i = 0; i < 4; ++i) {
    put(fmt::format("s{}.cov", i), study.text(i, "bismark-cov"));
    std::string text;
    for (int64_t site = 0; site < study.sites.size(); ++site) {
      const auto [methylated, coverage] = study.sites.at(site)[i];
      text += fmt::format("chr1\t{}\t+\t{}\t0\tCG\nchr1\t{}\t-\t0\t{}\tCG\n", study.sites.positions[site] + 1,
                          methylated, study.sites.positions[site] + 2, coverage - methylated);
    }
    put(fmt::format("two/s{}.txt", i), text);
  }
  ASSERT_THAT(run(job("out")), Ends(0, ""));
  ASSERT_THAT(run({"dmr", "--case", "two/s0.txt", "two/s1.txt", "--control", "two/s2.txt", "two/s3.txt",
                   "--strands", "fold", "-o", "folded"}),
              Ends(0, ""));
  EXPECT_EQ(results("folded"), results("out"));
}

TEST_F(Dmr, OneAgainstOneSaysWhatItCannotEstimate) {
  ASSERT_THAT(run({"dmr", "--case", "s0.cov", "--control", "s2.cov", "-o", "out"}),
              Ends(0, "cannot be estimated"));
  EXPECT_EQ(rows_of(table("out")).at(1)[10], "NA");
}

TEST_F(Dmr, ASampleOfAnotherGenomeIsNamed) {
  put("mouse.cov", study.text(2, "bismark-cov", "chr19"));
  ASSERT_THAT(run({"dmr", "--case", "s0.cov", "s1.cov", "--control", "s2.cov", "mouse.cov", "-o", "out"}),
              Ends(0, "no other sample covers"));
  const io::Json inputs = record("out")["inputs"];
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(inputs[i]["warnings"].empty());
  const int64_t calls = inputs[3]["calls"];
  EXPECT_THAT(inputs[3]["warnings"].dump(),
              HasSubstr(fmt::format("{0} of its {0} calls", with_commas(calls))));
}

TEST_F(Dmr, AStudyThatMakesNoSenseIsRefused) {
  EXPECT_THAT(run({"dmr", "--case", "s0.cov", "--control", "./s0.cov", "-o", "a"}), Ends(2, "given twice"));
  put("copy.txt", study.text(0, "dss") + study.text(3, "dss", "X"));
  EXPECT_THAT(run({"dmr", "--case", "s0.cov", "--control", "copy.txt", "-o", "b"}),
              Ends(2, "the very same calls"));
  put("mouse.cov", study.text(2, "bismark-cov", "chr19"));
  for (const char* method : {"scan", "dhunter"})
    EXPECT_THAT(run({"dmr", "--case", "s0.cov", "--control", "mouse.cov", "--method", method, "-o", method}),
                Ends(1, "no sites in common"));
  EXPECT_THAT(run(job("c") + Words{"--level", "4"}), Ends(2, "belongs to --method dhunter"));
  put("s3.cov", "1\t5\t5\t50\t1\t1\n1\t7\t7\t50\t-1\t1\n");
  EXPECT_THAT(run(job("d"), {2}), Ends(1, "s3.cov, line 2"));
}

TEST_F(Dmr, AKillOrAFullDiskLosesNothing) {
  ASSERT_THAT(run(job("clean")), Ends(0, ""));
  const auto wanted = results("clean");
  for (const auto& [event, action] : {std::pair("rename", "9"), {"write", "full"}}) {
    int number = 1;
    for (;; number += 2) {
      fs::remove_all(at("out"));
      const Finished broken = run(job("out"), with_fault(0, event, number, action, {"FAULT_PATH=/out/"}));
      if (broken.code == 0) break;
      ASSERT_THAT(broken, testing::AnyOf(Ends(128 + SIGKILL, ""), Ends(1, "No space left")));
      EXPECT_THAT(results("out"), testing::IsSubsetOf(wanted));
      ASSERT_THAT(run(job("out")), Ends(0, "")) << event << number;
      EXPECT_EQ(results("out"), wanted);
    }
    EXPECT_GT(number, 9);
  }
}

TEST_F(Dmr, OnListersCellLinesItFindsThePeersRegionsAndFewBetweenMixedGroups) {
  const fs::path data = real_data("methylation/lister_chr21");
  SKIP_WITHOUT(data);
  const auto lister = [&](const char* second_case, const char* first_control, const char* output) {
    return Words{"dmr",
                 "--case",
                 data / "imr90_r1.cov.gz",
                 data / second_case,
                 "--control",
                 data / first_control,
                 data / "h1_r2.cov.gz",
                 "-o",
                 output};
  };
  ASSERT_THAT(run(lister("h1_r1.cov.gz", "imr90_r2.cov.gz", "mixed")), Ends(0, ""));
  EXPECT_LE(bed("mixed").size(), 5);

  const Words truth = lister("imr90_r2.cov.gz", "h1_r1.cov.gz", "true");
  ASSERT_THAT(run(truth), Ends(0, ""));
  std::map<int64_t, int64_t> begins;  // by end
  for (const Words& row : bed("true")) begins[std::stol(row[2])] = std::stol(row[1]);
  std::array<double, 2> overlapped{};
  for (const Words& row : rows_of(contents(data / "peer_metilene3.tsv"))) {
    if (parse_number(row[3]).value_or(1) >= 0.05) continue;
    const auto next = begins.upper_bound(std::stol(row[1]));
    ++overlapped[next != begins.end() && next->second < std::stol(row[2]) ? 1 : 0];
  }
  EXPECT_GE(overlapped[1] / (overlapped[0] + overlapped[1]), 0.85);

  // What a separate implementation of the rule gives.
  for (const auto& [level, coverage, density, regions] :
       {std::tuple("6", "5", "7", 29), {"6", "10", "7", 12}, {"7", "5", "3", 91}}) {
    fs::remove_all(at("true"));
    ASSERT_THAT(run(truth + Words{"--method", "dhunter", "--level", level, "--min-coverage", coverage,
                                  "--density", density}),
                Ends(0, "no error control"));
    EXPECT_EQ(bed("true").size(), regions);
  }
}

}  // namespace
}  // namespace oncoscale::test
