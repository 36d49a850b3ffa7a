#include "classification/classification.hpp"

#include <nlohmann/json.hpp>

#include <numeric>

#include "classification/heat_map.hpp"
#include "classification/job_settings.hpp"
#include "classification/outputs.hpp"
#include "core/ranges.hpp"
#include "core/text.hpp"
#include "io/images/jpeg.hpp"

namespace oncoscale::classification {

namespace {

int find_mapped(const Classifier& classifier, const std::optional<std::string>& given) {
  const std::optional<int> found = classifier.find_class(given.value_or("tumour"));
  if (given && !found)
    fail<UsageError>("--class is '{}', but the classes of {} are: {}", *given, classifier.name,
                     join(classifier.classes, ", "));
  return found.value_or(static_cast<int>(classifier.classes.size()) - 1);
}

CellGrid grid_of(const tiling::SurveyedSlide& slide, int64_t step) {
  return CellGrid::of(slide.survey, slide.slide->info(), step);
}

class ClassificationWorker : public tiling::TileWorker {
 public:
  ClassificationWorker(Size patch, const Predictors& predictors, int64_t step, StageTimes& times)
      : patch_(patch), step_(step), times_(times), predictor_(predictors()) {}

  void process(const tiling::Block& block, tiling::TileResult& result) override {
    const StageTimer timer(times_, "infer");
    const ClassifiedCells found =
        classify_tile(predictor_, patch_, grid_of(block.slide, step_), block.slide.survey.mask,
                      {block.tile, block.window}, block.view());
    result.found = std::ssize(found.cells);
    result.payload = serialize(found.cells, found.probabilities);
  }

 private:
  Size patch_;
  int64_t step_;
  StageTimes& times_;
  nn::Predictor predictor_;
};

ClassifiedCells collect(const tiling::Journal& journal) {
  ClassifiedCells all;
  for (int64_t index = 0; index < journal.size(); ++index) {
    const Serialized payload = journal.payload(index);
    if (payload.empty()) continue;
    Deserializer fields(payload);
    all.append({fields.get<std::vector<Cell>>(), fields.get<std::vector<float>>()});
  }
  return all;
}

}  // namespace

void ClassifyOptions::check() const {
  require_within("step", step, kLeastStep, kGreatestStep);
  require_within("threshold", threshold, 0, 1);
  require_within("min-tiles", least_region, 1, 1 << 30);
}

Classification::Classification(Classifier classifier, const nn::Compute& compute,
                               const ClassifyOptions& options)
    : classifier_(std::move(classifier)),
      compute_(compute),
      options_(checked(options)),
      mapped_(find_mapped(classifier_, options.mapped_class)),
      spec_(tile_spec(classifier_, options.step)),
      predictors_(make_predictors(classifier_, compute)) {}

tiling::Description Classification::describe() const {
  tiling::Description description{{"classify",
                                   "Tissue classification",
                                   "positive tile",
                                   "positive tiles",
                                   {kTableSuffix, kHeatMapSuffix, kRegionsSuffix}},
                                  spec_};
  description.device = describe_device(classifier_, compute_);
  description.workers = compute_.device == nn::DeviceKind::cuda ? kGpuWorkers : 0;
  description.notices = {
      fmt::format("Model: {}. Its licence: {}.", classifier_.name,
                  classifier_.licence.empty() ? "not stated" : classifier_.licence),
      fmt::format("A tile is {:.3g} µm wide, and positive if its probability of {} is {} or more.",
                  spec_.mpp * static_cast<double>(spec_.step), classifier_.classes[mapped_],
                  options_.threshold)};
  if (classifier_.on_runtime) {
    const std::vector<std::string> more = classifier_.on_runtime->notices();
    description.notices.insert(description.notices.erase(description.notices.begin()), more.begin(),
                               more.end());
  }
  description.methods =
      "Tiles were classified ({classes}) by the model {model} (hash {model_hash}), at {model_mpp} µm per "
      "pixel and {step} pixels "
      "apart. Touching tiles with a probability of {class} of at least {threshold} formed regions, whose "
      "least number of tiles was {min_tiles}.";
  if (classifier_.name == "tissue")
    description.notices.emplace_back(
        "It knows only breast cancer in lymph nodes. On other tissue its map means nothing.");
  return description;
}

void Classification::add_settings(job::Settings& settings) const {
  add_model_settings(classifier_, compute_, settings);
  settings.add({{"model_mpp", spec_.mpp},
                {"classes", classifier_.classes},
                {"class", classifier_.classes[mapped_]},
                {"step", spec_.step},
                {"threshold", io::short_form(options_.threshold)},
                {"min_tiles", options_.least_region}});
}

std::unique_ptr<tiling::TileWorker> Classification::make_worker(StageTimes& times) {
  return std::make_unique<ClassificationWorker>(classifier_.graph.patch, predictors_, spec_.step, times);
}

int64_t Classification::finish_slide(const tiling::Finishing& finishing) {
  const tiling::SurveyedSlide& slide = finishing.slide;
  const auto stage = [&](const char* suffix) { return finishing.outputs.stage(slide.input->name + suffix); };
  const CellGrid grid = grid_of(slide, spec_.step);
  auto [cells, probabilities] = collect(finishing.journal).sorted(mapped_);
  const CellMap map({ceil_div(grid.scale.size.width, grid.step), ceil_div(grid.scale.size.height, grid.step)},
                    std::move(cells));
  write_table(stage(kTableSuffix), grid, map, classifier_.classes, probabilities);
  write_heat_map(stage(kHeatMapSuffix), map, grid.cell_width() * grid.mpp.x);

  std::vector<Region> regions = find_regions(map, options_.threshold);
  const int64_t positive = std::transform_reduce(regions.begin(), regions.end(), int64_t{0}, std::plus(),
                                                 std::mem_fn(&Region::cells));
  std::erase_if(regions, [&](const Region& region) { return region.cells < options_.least_region; });
  write_regions(stage(kRegionsSuffix), grid, regions, classifier_.classes[mapped_]);

  if (finishing.pictures != nullptr && !slide.survey.thumbnail.empty()) {
    io::Image picture = io::decode_jpeg(slide.survey.thumbnail);
    lay_over(map, static_cast<double>(grid.size.width) / grid.cell_width(),
             static_cast<double>(grid.size.height) / grid.cell_height(), picture);
    finishing.pictures->push_back(
        {fmt::format("Probability of {}, from blue through yellow to red: {} of {} positive, in {}",
                     classifier_.classes[mapped_], with_commas(positive),
                     counted(std::ssize(map.cells()), "tile"), counted(std::ssize(regions), "region")),
         io::encode_jpeg(picture, 90)});
  }
  return positive;
}

}  // namespace oncoscale::classification
