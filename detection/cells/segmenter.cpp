#include "detection/cells/segmenter.hpp"

#include <cmath>

#include "core/text.hpp"
#include "io/base64.hpp"
#include "nn/metadata.hpp"

namespace oncoscale::detection {

float CellOutputs::prior(float detector_score) {
  return static_cast<float>(1.5 * std::log(4.0 * detector_score));
}

bool describes_cells(const nn::Model& model) {
  return model.metadata.contains(kCellNetworkKey);
}

Bytes cell_network_file(const nn::Model& model) {
  return io::from_base64(model.metadata.at(kCellNetworkKey));
}

std::string cell_network_text(std::string_view onnx) {
  return io::to_base64(onnx);
}

Segmenter make_segmenter(const nn::Model& model) {
  const nn::Metadata metadata(model);
  if (!describes_cells(model))
    fail("it gives no outlines; use cells, cells-large, cells-open, or a model from oncoscale train cells");
  if (metadata.integer("cells_version", 1, 1, 1 << 30) > kCellModelVersion)
    fail("a later release made it; upgrade oncoscale");
  const std::string types = metadata.text("types", kUntyped);
  const std::vector<std::string_view> names = split(types, ',');
  Segmenter segmenter{make_detector(model),
                      nn::PatchNetwork(nn::parse_model(cell_network_file(model))),
                      {{names.begin(), names.end()}, metadata.text("type_aliases", "")},
                      static_cast<float>(metadata.number("cell_threshold", 0.5, 0, 1)),
                      static_cast<float>(metadata.number("type_context", 0, 0, 1))};
  segmenter.detector.threshold = static_cast<float>(metadata.number("candidate_threshold", 0.1, 0.001, 1));
  if (segmenter.detector.locate != Locate::peaks) fail("its candidates must be located by peaks");
  if (segmenter.network.outputs != CellOutputs::kFirstType + std::ssize(names))
    fail("its second network has {} outputs, which does not fit its {}", segmenter.network.outputs,
         counted(std::ssize(names), "type"));
  return segmenter;
}

models::ModelChoice with_final_threshold(models::ModelChoice choice) {
  if (auto threshold = choice.metadata.extract("threshold"))
    choice.metadata["cell_threshold"] = threshold.mapped();
  return choice;
}

Segmenter load_segmenter(const models::ModelChoice& choice) {
  const nn::Model model = models::open_model(choice);
  try {
    Segmenter segmenter = make_segmenter(model);
    segmenter.detector.name = std::filesystem::path(choice.model).filename();
    return segmenter;
  } catch (const Error& error) {
    fail<UsageError>("{}: {}", choice.model, error.what());
  }
}

}  // namespace oncoscale::detection
