#include "training/cells/task.hpp"

#include <nlohmann/json.hpp>

#include "core/hash.hpp"
#include "core/ranges.hpp"
#include "core/text.hpp"
#include "detection/cells/scores.hpp"
#include "nn/onnx_export.hpp"
#include "nn/train/architectures.hpp"
#include "training/cells/stepper.hpp"
#include "training/cells/validation.hpp"

namespace oncoscale::training {
namespace {

using detection::CellOutputs;
using detection::CellTypes;

CellTypes choose_types(const NucleusData& data, const CellOptions& options) {
  const std::string aliases =
      options.aliases.value_or(options.earlier ? options.earlier->types.aliases() : "");
  if (!options.types.empty()) return {options.types, aliases};
  if (options.earlier) {
    CellTypes earlier(options.earlier->types.names(), aliases);
    const auto is_known = [&](const std::string& label) { return earlier.index_of(label).has_value(); };
    if (std::ranges::all_of(labels_in(data, aliases), is_known)) return earlier;
  }
  const std::vector<std::string> labels = labels_in(data, options.aliases.value_or(""));
  return {labels.empty() ? std::vector<std::string>{detection::kUntyped} : labels,
          options.aliases.value_or("")};
}

/// New answers start at nothing: the detector's own odds, a disc at the candidate, and every type alike.
nn::Graph second_network(const CellOptions& options, const CellTypes& types) {
  Random random(options.seed, 1);
  nn::Graph graph = options.earlier
                        ? nn::thaw(options.earlier->network.model, options.earlier->network.conventions)
                        : nn::cell_network(options.large, random);
  std::vector<float>& values = graph.parameters.values;
  std::vector<float> old;
  if (options.earlier) {
    old.assign(values.begin() + graph.nodes.back().begin, values.end());
    values.resize(graph.nodes.back().begin);
    std::erase_if(graph.parameters.segments,
                  [&](const auto& segment) { return segment.end > std::ssize(values); });
    graph.nodes.pop_back();
  }
  const int64_t inputs = graph.output().size();
  const int64_t outputs = CellOutputs::kFirstType + std::ssize(types.names());
  graph.dense(outputs, true, random);
  graph.gives_probabilities = true;  // so that no softmax is added
  const auto last = values.begin() + graph.nodes.back().begin;
  std::fill(last, values.end(), 0.0F);
  for (int64_t output = 0; options.earlier && output < outputs; ++output) {
    int64_t from = output;
    if (output >= CellOutputs::kFirstType) {
      const std::optional<int> type =
          options.earlier->types.index_of(types.names()[output - CellOutputs::kFirstType]);
      if (!type) continue;
      from = CellOutputs::kFirstType + *type;
    }
    std::copy_n(&old[from * inputs], inputs, last + output * inputs);
    last[outputs * inputs + output] = old[options.earlier->network.outputs * inputs + from];
  }
  return graph;
}

void append(nn::Parameters& all, const nn::Parameters& more) {
  for (const auto& [begin, end, kind] : more.segments)
    all.append({more.values.begin() + begin, more.values.begin() + end}, kind);
}

}  // namespace

CellTask::CellTask(const NucleusData& data, NucleusModel detector, const CellOptions& options,
                   const Augment& augment, const JobEnvironment& environment)
    : data_(data),
      detector_(data, std::move(detector), augment, std::nullopt, environment),
      types_(choose_types(data, options)),
      truth_(data, types_),
      second_(second_network(options, types_)),
      compute_(environment.compute),
      threads_(environment.threads()) {
  const detection::Detector first = detection::make_detector(detector_.frozen(detector_.initial().values));
  const int64_t stride = first.dense.stride;
  if (first.locate != detection::Locate::peaks || detector_.samples().step != Size{stride, stride} ||
      std::min(detector_.crop().width, detector_.crop().height) < 2 * second_.patch.width)
    fail<UsageError>(
        "{} cannot propose candidates: it must be compact, locate them by peaks, and run at its own stride",
        detector_.model().name);
  if (options.fixed_detector && !detector_.model().trained) fail<UsageError>("--fixed-detector needs --from");
  if (options.fixed_detector) fixed_ = compute_.make_backend(first.dense);
  if (!fixed_) append(initial_, detector_.initial());
  append(initial_, second_.parameters);

  require_within("threshold", options.threshold, 0, 1);
  if (options.threshold) thresholds_ = {static_cast<float>(*options.threshold)};
  for (int twentieths = 4; !options.threshold && twentieths <= 15; ++twentieths)
    thresholds_.push_back(static_cast<float>(twentieths) / 20);
  describe(options);
}

void CellTask::describe(const CellOptions& options) {
  description_ = detector_.description();
  description_.name = "cells";
  description_.score = "score";
  description_.detail = "F1";
  description_.usual_batch = 4;
  description_.fine_tunes = options.earlier.has_value();
  description_.usual_rate = options.earlier ? 3e-4 : detector_.model().trained && !fixed_ ? 1.5e-3 : 5e-3;
  io::Json settings = io::Json::parse(description_.settings);
  settings.update({{"cell_network_hash", to_hex(second_.hash())},
                   {"fixed_detector", options.fixed_detector},
                   {"types", types_.names()},
                   {"type_aliases", types_.aliases()},
                   {"threshold", options.threshold ? io::Json(*options.threshold) : io::Json("auto")}});
  description_.settings = io::json_text(settings);
  for (int64_t input = 0; input < std::ssize(data_.corpus().items()); ++input)
    detection::list_types(data_.annotations(input).marks, types_, description_.classes);
  if (truth_.outlined() == 0)
    description_.notices.emplace_back(
        options.earlier
            ? "No nucleus is outlined, so the model is taught to keep the outlines that it had."
            : "No nucleus is outlined, so this model's outlines are all one disc, and its sizes mean "
              "nothing.");
}

Minibatch CellTask::load(std::span<const Draw> draws) const {
  Packer cells;
  Minibatch batch = detector_.load(
      draws, [&](int64_t input, const View& view) { cells.put(truth_.cells_in(input, view)); });
  batch.cells = cells.take();
  return batch;
}

std::unique_ptr<Stepper> CellTask::make_stepper(nn::Executor& executor, int64_t batch) const {
  // Where there are annotated outlines, each counts ten times as much as a dot's earlier one.
  const float earlier_weight = !description_.fine_tunes ? 0 : truth_.outlined() == 0 ? 1 : 0.1F;
  return make_cell_stepper(detector_, fixed_.get(), second_, earlier_weight, executor, batch);
}

std::span<const float> CellTask::of_detector(std::span<const float> parameters) const {
  return fixed_ ? std::span<const float>(detector_.initial().values)
                : parameters.first(detector_.initial().values.size());
}

nn::Model CellTask::frozen(std::span<const float> parameters) const {
  nn::Model model = detector_.frozen(of_detector(parameters));
  const nn::Model second{nn::freeze(second_, parameters.last(second_.parameters.values.size())),
                         second_.patch,
                         {{"input", "RGB in 0..1"}}};
  model.metadata.insert({{"cells_version", std::to_string(detection::kCellModelVersion)},
                         {detection::kCellNetworkKey, detection::cell_network_text(nn::to_onnx(second))},
                         {"candidate_threshold", fmt::to_string(kCandidateThreshold)},
                         {"types", join(types_.names(), ",")},
                         {"type_aliases", types_.aliases()}});
  return model;
}

Bytes CellTask::validate(nn::Executor& executor, std::span<const float> parameters, int part,
                         int parts) const {
  return pack(detector_.validate(executor, of_detector(parameters), part, parts),
              sweep_cells(data_, detection::make_segmenter(frozen(parameters)), thresholds_, compute_,
                          threads_, part, parts));
}

Validation CellTask::score(const std::vector<Bytes>& parts) const {
  std::array<std::vector<Bytes>, 2> halves;
  for (const Bytes& part : parts) {
    Unpacker fields(part);
    for (std::vector<Bytes>& half : halves) half.push_back(fields.get<Bytes>());
  }
  const io::Json alone = io::Json::parse(detector_.score(halves[0]).metrics);
  Validation validation = best_of_cells(halves[1], thresholds_, types_);
  io::Json metrics = io::Json::parse(validation.metrics);
  metrics.update({{"detector_threshold", alone["threshold"]}, {"detector_f1", alone["f1"]}});
  validation.metrics = io::json_text(metrics);
  return validation;
}

Bytes CellTask::export_model(std::span<const float> parameters, const Validation& validation,
                             std::map<std::string, std::string> metadata) const {
  const io::Json metrics = io::Json::parse(validation.metrics);
  nn::Model model = frozen(parameters);
  metadata.insert({{"threshold", io::json_text(metrics["detector_threshold"])},
                   {"cell_threshold", io::json_text(metrics["threshold"])},
                   {"type_context", io::json_text(metrics["type_context"])}});
  metadata.merge(model.metadata);
  model.metadata = std::move(metadata);
  return nn::to_onnx(model);
}

void CellTask::show_model(const io::Json& metrics, io::OutputSet& /*outputs*/, io::Report& report) const {
  detection::show_cell_scores(metrics, report);
}

}  // namespace oncoscale::training
