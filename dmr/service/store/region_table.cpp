#include "dmr/service/store/region_table.hpp"

#include "dmr/contigs.hpp"
#include "dmr/service/store/sqlite.hpp"

namespace oncoscale::dmr::service {
namespace {

constexpr int kVersion = 1;

}  // namespace

void write_region_table(const io::fs::path& path, const Findings& findings) {
  Sqlite table(path, Sqlite::Mode::write);
  table.script(fmt::format(R"(PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA user_version = {};
    CREATE TABLE regions(number INTEGER PRIMARY KEY, contig TEXT, contig_key TEXT, start INTEGER, "end" INTEGER,
                         cpgs INTEGER, case_mean REAL, control_mean REAL, difference REAL, statistic REAL,
                         p REAL, q REAL, gene TEXT, gene_distance INTEGER, levels JSON_TEXT))",
                           kVersion));
  const auto given = [](bool known, const auto& value) { return known ? io::Json(value) : io::Json(); };
  table.transact(
      [&] {
        for (const std::size_t i : findings.called) {
          const Region& region = findings.candidates.list[i];
          const std::string& contig = findings.contig_of(region);
          const auto [gene, distance] = findings.gene_near(region);
          io::Json levels = io::Json::array();
          for (const Counts& counts : findings.candidates.counts_of(i))
            levels.push_back(given(counts.coverage > 0, std::round(1e4 * counts.level()) / 1e4));
          table.rows("INSERT INTO regions VALUES(NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", contig,
                     contig_key(contig), region.begin, region.end, region.cpgs, region.case_mean,
                     region.control_mean, region.difference(), region.statistic,
                     given(findings.has_p, region.p), given(findings.has_p, region.q),
                     gene == nullptr ? io::Json() : io::Json(gene->name), given(gene != nullptr, distance),
                     levels);
        }
      },
      false);
}

io::Json query_region_table(const io::fs::path& path, const web::Parameters& parameters) {
  const std::array keys{"number",     "\"end\" - start", "cpgs", "case_mean", "control_mean",
                        "difference", "abs(statistic)",  "p",    "q",         "gene COLLATE NOCASE"};
  const char* const key =
      keys.at(parameters.choice("sort", {"position", "length", "cpgs", "case_mean", "control_mean",
                                         "difference", "statistic", "p", "q", "gene"}));
  const char* const order = parameters.choice("order", {"asc", "desc"}) == 0 ? "ASC" : "DESC";
  const std::string search = parameters.label("search").value_or("");
  const io::Json filters{search,
                         contig_key(search),
                         parameters.choice("direction", {"both", "hyper", "hypo"}),
                         parameters.number("max_q", 0, 1).value_or(1),
                         parameters.number("min_difference", 0, 1).value_or(0),
                         parameters.whole("min_cpgs").value_or(0)};
  const std::int64_t limit = parameters.whole("limit", 1, 1000).value_or(50);
  const std::int64_t offset = parameters.whole("offset").value_or(0);
  parameters.finish();

  Sqlite table(path, Sqlite::Mode::read);
  table.version(kVersion);
  const auto select = [&](const char* columns, const std::string& ending) {
    return table.rows(fmt::format("SELECT {} FROM regions WHERE (?1 = '' OR instr(lower(gene), lower(?1)) OR "
                                  "contig_key = ?2 COLLATE NOCASE) "
                                  "AND (?3 = 0 OR (?3 = 1) = (difference > 0)) AND coalesce(q, 1) <= ?4 AND "
                                  "abs(difference) >= ?5 AND cpgs >= ?6 {}",
                                  columns, ending),
                      filters[0], filters[1], filters[2], filters[3], filters[4], filters[5]);
  };
  return {{"total", select("count(*) AS total", "")[0]["total"]},
          {"regions", select("number, contig, start, \"end\", cpgs, case_mean, control_mean, difference, "
                             "statistic, p, q, gene, gene_distance, levels",
                             fmt::format("ORDER BY {} {} NULLS LAST, number LIMIT {} OFFSET {}", key, order,
                                         limit, offset))}};
}

}  // namespace oncoscale::dmr::service
