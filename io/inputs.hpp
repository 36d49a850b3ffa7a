#pragma once

#include <optional>

#include "io/file.hpp"

namespace oncoscale::io {

constexpr std::size_t kMaxInputs = 1'000'000;

/// One slide or image of a job.
struct Input {
  std::string path;
  std::string name;           ///< what its outputs are called; unique in the job
  std::optional<double> mpp;  ///< a manifest's, which overrides the file's
  std::string mask;           ///< an image that replaces the tissue mask
  std::string points;         ///< a table of annotated nuclei
};

/// Turns a command's arguments (files, folders, lists and manifests) into named inputs, in a fixed order.
/// A file that is missing or damaged is still an input, so that it fails alone; a bad manifest is a
/// UsageError. Searches pass over the folder `output`.
std::vector<Input> find_inputs(const std::vector<std::string>& arguments, const fs::path& output);

Bytes pack_inputs(const std::vector<Input>& inputs);
std::vector<Input> unpack_inputs(std::string_view bytes);

}  // namespace oncoscale::io
