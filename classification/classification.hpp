#pragma once

#include "classification/tile_classifier.hpp"
#include "tiling/application.hpp"

namespace oncoscale::classification {

constexpr const char* kTableSuffix = ".tiles.csv";
constexpr const char* kHeatMapSuffix = ".heatmap.tif";
constexpr const char* kRegionsSuffix = ".regions.geojson";

struct ClassifyOptions {
  std::optional<int64_t> step;  ///< between patches, in pixels of the model's scale; by default, a patch
  std::optional<std::string> mapped_class;  ///< by default "tumour", or else the last
  float threshold = 0.5;
  int64_t least_region = 1;  ///< in cells

  void check() const;
};

/// `oncoscale classify`: a grid of cells lies on the slide, and each cell on tissue gets the model's answer
/// for the patch round its centre.
class Classification : public tiling::Application {
 public:
  /// Throws a UsageError if the model has no scale, or no such class.
  Classification(Classifier classifier, const nn::Compute& compute, const ClassifyOptions& options);
  Classification(const Classification&) = delete;  // its predictors refer to its classifier
  Classification& operator=(const Classification&) = delete;

  [[nodiscard]] tiling::Description describe() const override;
  void add_settings(job::Settings& settings) const override;

  std::unique_ptr<tiling::TileWorker> make_worker(StageTimes& times) override;
  int64_t finish_slide(const tiling::Finishing& finishing) override;

 private:
  Classifier classifier_;
  nn::Compute compute_;
  ClassifyOptions options_;
  int mapped_;
  tiling::TileSpec spec_;
  Predictors predictors_;
};

}  // namespace oncoscale::classification
