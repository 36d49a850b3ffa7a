// The command search.
#include "cbir/search.hpp"

#include "cli/job.hpp"
#include "core/log.hpp"
#include "core/text.hpp"
#include "tiling/scratch.hpp"

namespace oncoscale::cli {

namespace {

constexpr int kMaxTop = 10'000, kMaxShortlist = 50'000;
constexpr int64_t kMaxShortlisted = 500'000;  // of one slide, for all queries
constexpr int64_t kShortlistPerHit = 4;

cbir::SearchOptions read_search_options(const Options& options) {
  cbir::SearchOptions chosen;
  const std::optional<double> overlap = parse_number(options.text("overlap").value());
  if (!overlap || *overlap < 0 || *overlap >= 1)
    options.refuse("overlap", "a share from 0 to less than 1, such as 0.5; at 1 the window would never move");
  chosen.overlap = overlap.value();
  chosen.rings = options.integer("rings", 1, cbir::kMaxRings).value();
  const int top = options.integer("top", 1, kMaxTop).value();
  chosen.top = top;
  chosen.refine = !options.flag("no-refine");
  chosen.shortlist = options.integer("shortlist", top, kMaxShortlist)
                         .value_or(std::max(chosen.shortlist, kShortlistPerHit * top));
  chosen.tile = options.integer("tile", 16, 4096);
  return chosen;
}

}  // namespace

ExitCode search(const Arguments& arguments) {
  Options options("search", "QUERY INPUT... -o DIR [OPTION...]",
                  "Finds the regions of slides whose colours are laid out most like a query's. QUERY is an "
                  "image, or a folder or\nlist of them. INPUT is as for detect, and needs no scale.");
  const cbir::SearchOptions usual;
  options.add("region", "R",
              "search for this part of QUERY: X,Y,WIDTH,HEIGHT in level-0 pixels, several with ; between, or "
              "a file of annotations");
  options.add("top", "N", "how many hits to give", std::to_string(usual.top));
  options.add("rings", "K", "concentric rectangles into which a window is cut", std::to_string(usual.rings));
  options.add("overlap", "F", "the share of a window that the next one covers",
              fmt::format("{}", usual.overlap));
  options.add_flag("no-refine", "stop after the first stage: upright windows on the grid, by whole rings");
  options.add(
      "shortlist", "N",
      fmt::format("how many of each slide's best are refined (default: {} for each hit, and at least {})",
                  kShortlistPerHit, usual.shortlist));
  options.add("query-mpp", "X", "microns per pixel of a query that states none");
  options.add("at-mpp", "X", "the scale at which to compare (default: the query's)");
  options.add(
      "tile", "N",
      "the side of a piece of work; no result depends on it (default: 2048, or less for wide strips)");
  add_job_options(options, kSlides | kMasks | kReadsAhead);
  return run_job(options, arguments, [&](const Job& job) {
    std::vector<std::string> operands;
    cbir::SearchOptions chosen;
    cbir::QueryChoice choice;
    job.comm.together([&] {
      operands = options.operands(2);
      chosen = read_search_options(options);
      choice = {options.text("region"), options.number("query-mpp", io::kLeastMpp, io::kGreatestMpp),
                options.number("at-mpp", io::kLeastMpp, 1000), chosen.rings};
    });
    const std::vector<io::Input> examples =
        job.find_inputs({operands[0]}, {}, io::InputSearch{.masks = false});
    cbir::Queries queries = cbir::Queries::unpack(job.comm.from_root([&] {
      const cbir::Queries loaded =
          cbir::load_queries(examples, {examples, *job.remote, tiling::scratch_folder(job.options)}, choice);
      if (std::ssize(loaded.all) * (chosen.refine ? chosen.shortlist : chosen.top) > kMaxShortlisted)
        fail<UsageError>("the queries would have over {} matches in each slide; lower --top or --shortlist",
                         with_commas(kMaxShortlisted));
      if (job.options.mask && !loaded.show_tissue)
        log_info("a query does not look like stained tissue, so no mask is used");
      return loaded.pack();
    }));
    tiling::JobOptions job_options = job.options;
    job_options.mask = job_options.mask && queries.show_tissue;
    cbir::Search application(std::move(queries), chosen);
    return tiling::run_slide_job(job.comm, job.placement, job_options,
                                 job.find_inputs({operands.begin() + 1, operands.end()}), *job.remote,
                                 application);
  });
}

}  // namespace oncoscale::cli
