#include "detection/detector.hpp"

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/scale.hpp"

namespace oncoscale::embedded {
std::string_view nuclei_model();
std::string_view lenet_model();
}  // namespace oncoscale::embedded

namespace oncoscale::detection {
namespace {

constexpr int kMetadataVersion = 1;
constexpr const char* kBuiltInLicence =
    "CC BY-NC-SA 4.0, for non-commercial research only, because it was trained on MoNuSeg and "
    "CRCHistoPhenotypes";

/// A model's metadata, read with errors that name the key and what it may be.
class Metadata {
 public:
  explicit Metadata(const nn::Model& model) : values_(model.metadata) {}

  [[nodiscard]] bool has(const std::string& key) const { return values_.contains(key); }
  [[nodiscard]] std::string text(const std::string& key, const std::string& otherwise) const {
    return has(key) ? values_.at(key) : otherwise;
  }

  [[nodiscard]] double number(const std::string& key, double otherwise, double least, double greatest) const {
    if (!has(key)) return otherwise;
    const auto value = parse_number(values_.at(key));
    if (!value || *value < least || *value > greatest)
      refuse(key, fmt::format("a number from {} to {}", least, greatest));
    return *value;
  }

  [[nodiscard]] int integer(const std::string& key, int otherwise, int least, int greatest) const {
    const double value = number(key, otherwise, least, greatest);
    if (value != std::floor(value)) refuse(key, "a whole number");
    return static_cast<int>(value);
  }

  /// The index of the value among `choices`; the first is the default.
  [[nodiscard]] int choice(const std::string& key, const std::vector<std::string>& choices) const {
    const auto found = std::ranges::find(choices, to_lower(text(key, choices[0])), to_lower);
    if (found == choices.end()) refuse(key, "one of: " + join(choices, ", "));
    return static_cast<int>(found - choices.begin());
  }

  /// "0.485, 0.456, 0.406", with or without brackets, or one number for all three.
  [[nodiscard]] std::array<float, 3> per_channel(const std::string& key, const std::string& otherwise) const {
    std::string list = text(key, otherwise);
    std::erase_if(list, [](char c) { return std::string_view("[]()").find(c) != std::string_view::npos; });
    const std::vector<std::string_view> items = split(list, ',');
    std::array<float, 3> values{};
    for (std::size_t c = 0; c < 3; ++c) {
      const auto value = parse_number(items[c % items.size()]);
      if (!value || std::abs(*value) > 1e6 || (items.size() != 1 && items.size() != 3))
        refuse(key, "three numbers with commas between");
      values.at(c) = static_cast<float>(*value);
    }
    return values;
  }

  [[noreturn]] void refuse(const std::string& key, const std::string& wanted) const {
    fail<UsageError>("its {} is '{}', but must be {}", key, text(key, ""), wanted);
  }

 private:
  const std::map<std::string, std::string>& values_;
};

nn::Conventions read_conventions(const Metadata& metadata, int64_t outputs) {
  nn::Conventions conventions;
  const int input =
      metadata.choice("input", {"RGB in 0..1", "BGR in 0..1", "RGB in 0..255", "BGR in 0..255"});
  conventions.bgr = input % 2 == 1;
  const std::array<float, 3> mean = metadata.per_channel("mean", "0");
  const std::array<float, 3> deviation = metadata.per_channel("std", "1");
  for (std::size_t c = 0; c < 3; ++c) {
    if (deviation.at(c) < 1e-6F) metadata.refuse("std", "positive");
    conventions.scale.at(c) = (input < 2 ? 1 / 255.0F : 1) / deviation.at(c);
    conventions.shift.at(c) = (0 - mean.at(c)) / deviation.at(c);
  }
  conventions.outputs =
      static_cast<nn::Conventions::Outputs>(metadata.choice("outputs", {"auto", "probabilities", "logits"}));
  if (outputs > 2 && !metadata.has("nucleus_class")) {
    fail<UsageError>("it has {} outputs; say which means nucleus with --nucleus-class, counting from 0",
                     outputs);
  }
  conventions.output_index =
      metadata.integer("nucleus_class", static_cast<int>(outputs) - 1, 0, static_cast<int>(outputs) - 1);
  return conventions;
}

Detector interpret(const nn::Model& model) {
  const Metadata metadata(model);
  if (metadata.integer("oncoscale_version", 1, 1, 1 << 30) > kMetadataVersion)
    fail("its metadata is of a later release; upgrade oncoscale");
  if (!metadata.has("mpp")) {
    fail<UsageError>(
        "it does not state the scale that it was trained at; pass --model-mpp, or add mpp to its ONNX "
        "metadata");
  }
  Detector detector{.licence = metadata.text("licence", metadata.text("license", "")), .hash = model.hash};
  detector.mpp = metadata.number("mpp", 0, io::kLeastMpp, io::kGreatestMpp);
  detector.threshold = static_cast<float>(metadata.number("threshold", 0.5, 0, 1));
  detector.locate = static_cast<Locate>(metadata.choice("locate", {"centroids", "peaks"}));
  detector.conventions =
      read_conventions(metadata, nn::tensor_shapes(model.network, model.patch).back().channels);
  detector.dense =
      nn::to_dense(model, detector.conventions, metadata.integer("output_stride", 1, 1, nn::kMaxPatch));
  return detector;
}

}  // namespace

bool is_built_in(std::string_view model) {
  return model == "nuclei" || model == "lenet";
}

nn::Model open_model(const ModelChoice& choice) {
  nn::Model model;
  if (is_built_in(choice.model)) {
    model = nn::parse_model(choice.model == "lenet" ? embedded::lenet_model() : embedded::nuclei_model(),
                            choice.patch);
    model.metadata["licence"] = kBuiltInLicence;
  } else if (std::error_code ignored; !std::filesystem::exists(choice.model, ignored)) {
    fail<UsageError>("{}: no such model; give an ONNX file, or one of the built-in nuclei and lenet",
                     choice.model);
  } else {
    model = nn::load_model(choice.model, choice.patch);
  }
  for (const auto& [key, value] : choice.metadata) model.metadata[key] = value;
  return model;
}

Detector load_detector(const ModelChoice& choice) {
  const nn::Model model = open_model(choice);
  try {
    Detector detector = interpret(model);
    detector.name = std::filesystem::path(choice.model).filename();
    return detector;
  } catch (const Error& error) {
    fail<UsageError>("{}: {}", choice.model, error.what());
  }
}

}  // namespace oncoscale::detection
