#pragma once

#include <map>
#include <optional>
#include <string>

#include "nn/model.hpp"

namespace oncoscale::models {

/// Which model, and any settings that replace those in its metadata.
struct ModelChoice {
  std::string model = "nuclei";  ///< a built-in name or an ONNX file
  std::optional<int64_t> patch;
  std::map<std::string, std::string> metadata;
};

bool is_built_in(std::string_view model);
/// With commas between.
std::string built_in_names();

/// With the choice's metadata laid over its own.
nn::Model open_model(const ModelChoice& choice);

/// The model as one ONNX file, with the choice's metadata in it.
Bytes model_file(const ModelChoice& choice);

}  // namespace oncoscale::models
