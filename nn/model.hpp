#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string_view>

#include "core/bytes.hpp"
#include "nn/network.hpp"

namespace oncoscale::nn {

constexpr int64_t kMaxModelBytes = int64_t{256} << 20;
constexpr int kMaxNodes = 4096;
constexpr int64_t kMaxPatch = 512;
constexpr int64_t kMaxChannels = 16384;

/// A patch classifier: one RGB patch in, a few numbers out.
struct Model {
  Network network;
  Size patch;
  std::map<std::string, std::string> metadata;
  std::uint64_t hash = 0;          ///< of the file and of any weights stored beside it
  std::uint64_t weights_hash = 0;  ///< of the weights alone, as the file has them
};

/// Reads an ONNX file, or throws an Error that names the operator or layer in the way.
/// `patch_side` is needed only when the file leaves the height and width of its input open.
Model load_model(const std::filesystem::path& file, std::optional<int64_t> patch_side = {});

/// The same from memory. Weights in other files are looked for in `folder`.
Model parse_model(std::string_view onnx, std::optional<int64_t> patch_side = {},
                  const std::filesystem::path& folder = {});

/// An ONNX file's bytes.
Bytes read_onnx(const std::filesystem::path& file);

/// The same model, whole in one file, with these entries laid over its metadata.
Bytes with_metadata(std::string_view onnx, const std::filesystem::path& folder,
                    const std::map<std::string, std::string>& metadata);

}  // namespace oncoscale::nn
