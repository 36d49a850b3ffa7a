// The commands detect and evaluate.

#include "cli/job.hpp"
#include "core/text.hpp"
#include "detection/evaluation.hpp"

namespace oncoscale::cli {
namespace {

/// An option that replaces one key of a model's metadata.
struct MetadataOption {
  const char *name, *key, *placeholder, *help;
};

constexpr std::array kMetadataOptions{
    MetadataOption{"threshold", "threshold", "P", "the probability that a nucleus must exceed"},
    MetadataOption{"locate", "locate", "HOW", "from map to nuclei: centroids or peaks"},
    MetadataOption{"stride", "output_stride", "S",
                   "pixels between samples of the map; any divisor of the network's stride"},
    MetadataOption{"model-mpp", "mpp", "X", "microns per pixel that the model was trained at"},
    MetadataOption{"model-input", "input", "TEXT", "'RGB in 0..1', 'RGB in 0..255', or the same with BGR"},
    MetadataOption{"model-mean", "mean", "A,B,C", "subtracted from the input's channels"},
    MetadataOption{"model-std", "std", "A,B,C", "and then dividing them"},
    MetadataOption{"model-outputs", "outputs", "WHAT",
                   "probabilities, logits, or auto to tell from the last layer"},
    MetadataOption{"nucleus-class", "nucleus_class", "N", "which output means nucleus, counting from 0"}};

void add_detection_options(Options& options) {
  options.add("tile", "N", "pixels a side at the model's scale, 16 to 4096", "512");
  add_job_options(options, true);
  options.section("Settings that replace the model's own");
  for (const MetadataOption& option : kMetadataOptions)
    options.add(option.name, option.placeholder, option.help);
  options.add("patch", "N", "the side of a patch, if the model's input has no fixed size");
}

detection::Detector read_detector(const Options& options, const std::string& model) {
  detection::ModelChoice choice{model, options.integer("patch", 1, nn::kMaxPatch)};
  for (const MetadataOption& option : kMetadataOptions) {
    if (const auto value = options.text(option.name)) choice.metadata[option.key] = *value;
  }
  return detection::load_detector(choice);
}

int64_t read_tile(const Options& options) {
  return options.integer("tile", detection::kLeastTile, detection::kGreatestTile).value();
}

detection::DetectOptions read_detect_options(const Options& options) {
  detection::DetectOptions result{read_tile(options), false, false, options.flag("save-map")};
  const std::string formats = to_lower(options.text("format").value());
  for (const std::string_view format : split(formats, ',')) {
    result.csv = result.csv || format == "csv";
    result.geojson = result.geojson || format == "geojson";
    if (format != "csv" && format != "geojson" && format != "h5")
      options.refuse("format", "csv, geojson, both with a comma between, or h5");
  }
  return result;
}

}  // namespace

ExitCode detect(const Arguments& arguments) {
  Options options("detect", "INPUT... -o DIR [OPTION...]",
                  "Finds every nucleus. An INPUT is a slide, a folder to search, a tile store, a URL, a list "
                  "of those (.txt),\n"
                  "a GDC manifest, or a manifest (.csv) with the column path and any of mpp, name and mask.");
  options.add("model", "M", "nuclei, lenet, or an ONNX patch classifier", "nuclei");
  options.add("format", "LIST", "what to write beside NAME.cells.h5; h5 for nothing more", "csv,geojson");
  options.add_flag("save-map", "write the probability map too, as NAME.map.h5");
  add_detection_options(options);

  return run_job(options, arguments, [&](const Job& job) {
    const tiling::Compute compute =
        tiling::choose_compute(job.comm, job.placement, job.compute, job.options.output);
    std::vector<std::string> operands;
    std::optional<detection::Detection> detection;
    job.comm.together([&] {
      operands = options.operands(1);
      detection.emplace(read_detector(options, options.text("model").value()), compute,
                        read_detect_options(options));
    });
    return tiling::run_slide_job(job.comm, job.placement, job.options, job.find_inputs(operands), *job.remote,
                                 detection.value());
  });
}

ExitCode evaluate(const Arguments& arguments) {
  Options options(
      "evaluate", "MODEL DATA... -o DIR [OPTION...]",
      "Gives precision, recall and F1, in metrics.json. MODEL is nuclei, lenet or an ONNX file. DATA is as\n"
      "detect's INPUT; beside each image lies NAME.csv, with the x,y centres of its nuclei.");
  add_detection_options(options);

  return run_job(options, arguments, [&](const Job& job) {
    const tiling::Compute compute =
        tiling::choose_compute(job.comm, job.placement, job.compute, job.options.output);
    std::vector<std::string> operands;
    std::optional<detection::Evaluation> evaluation;
    job.comm.together([&] {
      operands = options.operands(2);
      evaluation.emplace(read_detector(options, operands[0]), compute, read_tile(options),
                         job.options.output);
    });
    const std::vector<io::Input> inputs =
        job.find_inputs({operands.begin() + 1, operands.end()}, detection::attach_annotations);
    return tiling::run_slide_job(job.comm, job.placement, job.options, inputs, *job.remote,
                                 evaluation.value());
  });
}

}  // namespace oncoscale::cli
