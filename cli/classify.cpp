// The command classify.
#include "classification/classification.hpp"
#include "cli/job.hpp"
#include "cli/model_options.hpp"

namespace oncoscale::cli {

ExitCode classify(const Arguments& arguments) {
  Options options("classify", "INPUT... -o DIR [OPTION...]",
                  "Maps tumour, or another class of tissue: a table of tiles, a heat map, and regions. INPUT "
                  "is as for detect.");
  options.add("model", "M", "tissue, or an ONNX patch classifier", "tissue");
  options.add("step", "N", "pixels between patches at the model's scale (default: the side of a patch)");
  options.add("class", "NAME", "the class to map (default: tumour, or else the last)");
  options.add("threshold", "P", "the probability from which a tile is part of a region", "0.5");
  options.add("min-tiles", "N", "leave out smaller regions", "1");
  add_job_options(options, kSlides | kNetwork);
  add_model_options(options, kClassifiesTissue);
  return run_job(options, arguments, [&](const Job& job) {
    const tiling::Compute compute = job.choose_compute();
    std::vector<std::string> operands;
    std::optional<classification::Classification> classification;
    job.comm.together([&] {
      operands = options.operands(1);
      const classification::ClassifyOptions chosen{
          options.integer("step", classification::kLeastStep, classification::kGreatestStep),
          options.text("class"), static_cast<float>(options.number("threshold", 0, 1).value()),
          options.integer("min-tiles", 1, 1 << 30).value()};
      classification.emplace(
          classification::load_classifier(read_model_choice(options, options.text("model").value())), compute,
          chosen);
    });
    return tiling::run_slide_job(job.comm, job.placement, job.options, job.find_inputs(operands), *job.remote,
                                 classification.value());
  });
}

}  // namespace oncoscale::cli
