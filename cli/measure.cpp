#include <cmath>

#include "cli/job.hpp"
#include "core/text.hpp"
#include "measurement/job.hpp"

namespace oncoscale::cli {
namespace {

std::map<int, std::string> read_mask_classes(const Options& options) {
  std::map<int, std::string> classes;
  for (const std::string& entry : options.list("mask-classes")) {
    const std::vector<std::string_view> sides = split(entry, '=');
    const double value = parse_number(sides[0]).value_or(-1);
    if (sides.size() != 2 || sides[1].empty() || value < 0 || value > 1e9 || value != std::floor(value) ||
        !classes.emplace(static_cast<int>(value), sides[1]).second)
      options.refuse("mask-classes", "such as 1=stroma,2=tumour, with each value once");
  }
  return classes;
}

measurement::MeasureOptions read_measure_options(const Options& options) {
  return {options.text("regions"),
          options.number("margin-um"),
          options.number("radius-um").value(),
          read_classes(options, "tumour-classes"),
          read_classes(options, "cutout-classes"),
          read_mask_classes(options),
          options.text("manifest"),
          options.text("group-by")};
}

}  // namespace

ExitCode measure(const Arguments& arguments) {
  JobCommand options(
      "measure", "RESULTS... -o DIR [OPTION...]",
      "Counts and measures nuclei by slide, region and type, into DIR/measurements.csv. RESULTS "
      "are output folders\n"
      "of segment or detect, or NAME.cells.h5 files from them.");
  const measurement::MeasureOptions usual;
  options.add("regions", "DIR",
              "a folder with each slide's outlines (from view, QuPath, ASAP or ImageScope) or mask image, or "
              "the output "
              "of classify");
  options.add("margin-um", "X", "add a band of this width on each side of every region's border");
  options.add("radius-um", "X", "nuclei within this many microns count as neighbours",
              fmt::to_string(usual.radius_um));
  options.add("manifest", "FILE",
              "a table of the slides' patients, groups and so on (default: the one that gave the results)");
  options.add("group-by", "COLUMN",
              "the manifest's column whose groups the report compares (default: group, or else label)");
  options.add("mask-classes", "LIST", "names for the values of mask images, such as 1=stroma,2=tumour");
  add_class_options(options, usual.tumour_classes, usual.cutout_classes);
  add_job_options(options, kText);
  options.add_flag("retry-failed", "retry inputs that crashed a run");

  return run_job(options, arguments, [&](const Job& job) {
    std::vector<std::string> operands;
    measurement::MeasureOptions wanted;
    job.comm.together([&] {
      operands = options.operands(1);
      wanted = read_measure_options(options);
    });
    return measurement::measure(job.comm, job.placement, job.options, operands, wanted);
  });
}

}  // namespace oncoscale::cli
