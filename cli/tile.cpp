#include <fmt/format.h>

#include "cli/job.hpp"
#include "core/text.hpp"
#include "io/slides/scale.hpp"
#include "io/store/codec.hpp"
#include "tiling/ingest/ingest.hpp"
#include "tiling/labels/labeller.hpp"

namespace oncoscale::cli {
namespace {

void add_tile_options(JobCommand& options) {
  const tiling::IngestOptions usual;
  options.add("size", "N", "pixels a side, 8 to 4096", std::to_string(usual.size));
  options.add("level", "L", "the level of each slide's pyramid to cut (default: 0)");
  options.add("at-mpp", "X", "instead, resample every slide to this many microns per pixel");
  options.add("overlap", "N", "pixels that neighbouring tiles share", std::to_string(usual.overlap));
  options.add("min-tissue", "F", "the least share of a tile that is tissue, 0 to 1",
              fmt::to_string(usual.least_tissue));
  options.add("codec", "C", "jpeg, or the lossless zstd or raw", "jpeg");
  options.add("quality", "Q",
              fmt::format("encode every tile at this JPEG quality; up to 90, colour is subsampled (default: "
                          "copy a slide's own JPEG tiles where the grids match, and else {})",
                          io::kDefaultQuality));
  add_stain_option(options);
  options.add_flag("transfer-only", "copy the slides to DIR, and cut nothing");
  add_job_options(options, kSlides | kMasks);

  options.section("Labels");
  options.add("labels", "DIR",
              "holds NAME.xml (ASAP, ImageScope), NAME.geojson (QuPath) or a mask image for each slide");
  add_class_options(options, usual.labels.tumour_classes, usual.labels.cutout_classes);
  options.add("unclassed", "WHAT", "what outlines of no class are: " + join(tiling::kUnclassedNames, ", "),
              tiling::kUnclassedNames[0]);
  options.add("tumour-value", "N",
              "the value of tumour in a mask image (default: over half of its greatest)");
  options.add("tumour-share", "F", "a tile is tumour if more than this of it is",
              fmt::to_string(usual.labels.tumour_share));
  options.add("normal-share", "F", "a tile with no tumour is normal if more than this of it is dark",
              fmt::to_string(usual.labels.normal_share));
  options.add("normal-level", "N", "a pixel is dark if the mean of its red, green and blue is under this",
              std::to_string(usual.labels.normal_level));
  options.add_flag("unannotated-normal", "take slides that have no annotations to hold no tumour");

  options.section("Scheduling");
  options.add("scheduler", "S", join(tiling::kSchedulerNames, ", "), tiling::kSchedulerNames[0]);
  options.add("transfers", "N", "downloads at once on a rank (default: as many as help, up to 8)");
  options.add("writers", "N", "groups of ranks on a node, each of which writes its own parts",
              std::to_string(usual.writers));
  options.add("part-size", "SIZE", "the size of each file of the store, up to 512M",
              fmt::format("{}M", usual.part_bytes >> 20));
}

tiling::LabelRules read_label_rules(const Options& options) {
  return {options.number("tumour-share").value(),
          options.number("normal-share").value(),
          options.integer("normal-level").value(),
          read_classes(options, "tumour-classes"),
          read_classes(options, "cutout-classes"),
          options.integer("tumour-value"),
          options.flag("unannotated-normal"),
          static_cast<tiling::Unclassed>(options.choice("unclassed", tiling::kUnclassedNames))};
}

tiling::Scheduler read_scheduler(const Options& options) {
  const bool in_full = to_lower(options.text("scheduler").value()) == "pipelined-greedy";
  return in_full ? tiling::Scheduler::pipelined
                 : static_cast<tiling::Scheduler>(options.choice("scheduler", tiling::kSchedulerNames));
}

tiling::IngestOptions read_tile_options(const Options& options) {
  tiling::IngestOptions ingest{
      .size = options.integer("size").value(),
      .overlap = options.integer("overlap").value(),
      .level = options.integer("level").value_or(tiling::IngestOptions().level),
      .at_mpp = options.number("at-mpp"),
      .codec = static_cast<io::Codec>(options.choice("codec", io::kCodecNames)),
      .quality = options.integer("quality"),
      .least_tissue = options.number("min-tissue").value(),
      .labels = read_label_rules(options),
      .normalises_stain = normalises_stain(options),
      .scheduler = read_scheduler(options),
      .transfers = options.integer("transfers"),
      .writers = options.integer("writers").value(),
      .part_bytes = options.bytes("part-size", tiling::kLeastPartBytes, tiling::kGreatestPartBytes).value(),
      .transfer_only = options.flag("transfer-only")};
  if (ingest.at_mpp && options.text("level")) fail<UsageError>("give --at-mpp or --level, but not both");
  ingest.check(!options.flag("no-mask"));
  return ingest;
}

}  // namespace

ExitCode tile(const Arguments& arguments) {
  JobCommand options(
      "tile", "INPUT... -o DIR [OPTION...]",
      "Adds slides to a store of equal tiles in DIR, which is a folder or s3://BUCKET/PREFIX. An "
      "INPUT is a slide, a\n"
      "folder, an http(s), s3 or hdfs URL, a list of those (.txt), a GDC manifest, or a manifest "
      "(.csv) with\n"
      "the column path and any of name, mpp, mask, annotations, label, patient, size and md5.");
  add_tile_options(options);
  return run_job(options, arguments, [&](const Job& job) {
    std::vector<std::string> operands;
    tiling::IngestOptions ingest;
    job.comm.together([&] {
      operands = options.operands(1);
      ingest = read_tile_options(options);
    });
    const auto attach = [&](std::vector<io::Input>& inputs) {
      if (const auto folder = options.text("labels")) tiling::attach_labels(inputs, *folder);
    };
    const std::vector<io::Input> inputs =
        job.find_inputs(operands, attach,
                        io::InputSearch{.masks = job.options.mask && !ingest.transfer_only,
                                        .annotations = !ingest.transfer_only,
                                        .scenes = !ingest.transfer_only});
    return tiling::run_ingest(job.environment(inputs), ingest, *job.remote);
  });
}

}  // namespace oncoscale::cli
