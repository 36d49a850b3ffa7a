#include "nn/model.hpp"

#include <onnx.pb.h>

#include <fstream>

#include "core/error.hpp"
#include "core/hash.hpp"
#include "core/text.hpp"
#include "nn/onnx_import.hpp"
#include "nn/text/model.hpp"

namespace oncoscale::nn {
namespace {

namespace fs = std::filesystem;

/// `length` bytes from `offset`, or all that follow it. `budget` is how many may still be read.
std::string read_part(const fs::path& file, int64_t offset, std::optional<int64_t> length, int64_t& budget) {
  std::error_code error;
  const auto size = static_cast<int64_t>(fs::file_size(file, error));
  if (error) fail("cannot read {}: {}", file.filename().string(), error.message());
  const int64_t count = length.value_or(size - offset);
  if (offset < 0 || count < 0 || count > size - offset) fail("{} is cut short", file.filename().string());
  budget -= count;
  if (budget < 0) fail("the model is larger than the limit of {} MiB", kMaxModelBytes >> 20);
  std::string bytes(count, '\0');
  std::ifstream stream(file, std::ios::binary);
  if (!stream.seekg(offset).read(bytes.data(), count)) fail("cannot read {}", file.filename().string());
  return bytes;
}

/// PyTorch's newer exporter puts the weights in a second file by default.
void load_external_data(onnx::TensorProto& tensor, const fs::path& folder, int64_t& budget) {
  fs::path location;
  int64_t offset = 0;
  std::optional<int64_t> length;
  for (const auto& entry : tensor.external_data()) {
    const auto number =
        static_cast<int64_t>(std::clamp(parse_number(entry.value()).value_or(-1), -1.0, 1e15));
    if (entry.key() == "location") location = fs::path(entry.value()).lexically_normal();
    if (entry.key() == "offset") offset = number;
    if (entry.key() == "length") length = number;
  }
  if (folder.empty() || location.empty() || location.is_absolute() || *location.begin() == "..") {
    fail("the weights '{}' are stored outside the model's folder", tensor.name());
  }
  tensor.set_raw_data(read_part(folder / location, offset, length, budget));
}

/// With all of its weights inside it. `hash` is of all that was read.
onnx::ModelProto parse_whole(std::string_view onnx, const fs::path& folder, std::uint64_t& hash) {
  int64_t budget = kMaxModelBytes - std::ssize(onnx);
  onnx::ModelProto proto;
  if (budget < 0 || !proto.ParseFromArray(onnx.data(), static_cast<int>(onnx.size())) || !proto.has_graph()) {
    fail("not an ONNX model, or a damaged one; from PyTorch, make one with torch.onnx.export");
  }
  hash = hash_bytes(onnx);
  for (onnx::TensorProto& tensor : *proto.mutable_graph()->mutable_initializer()) {
    if (tensor.data_location() != onnx::TensorProto::EXTERNAL) continue;
    load_external_data(tensor, folder, budget);
    tensor.clear_data_location();
    tensor.clear_external_data();
    hash = hash_bytes(tensor.raw_data(), hash);
  }
  return proto;
}

std::uint64_t hash_weights(const onnx::GraphProto& graph) {
  std::uint64_t hash = 0;
  const auto add = [&](const onnx::TensorProto& tensor) {
    const std::span<const float> listed(tensor.float_data().data(), tensor.float_data_size());
    hash = hash_bytes(tensor.has_raw_data() ? std::string_view(tensor.raw_data()) : as_chars(listed), hash);
  };
  std::ranges::for_each(graph.initializer(), add);
  for (const onnx::NodeProto& node : graph.node()) {
    for (const onnx::AttributeProto& attribute : node.attribute()) {
      if (attribute.has_t()) add(attribute.t());
    }
  }
  return hash;
}

}  // namespace

Model parse_model(std::string_view onnx, std::optional<int64_t> patch_side, const fs::path& folder) {
  std::uint64_t hash = 0;
  const onnx::ModelProto proto = parse_whole(onnx, folder, hash);
  if (proto.graph().name() == kTextGraphName)
    fail("it is a model for reports, which only classify and evaluate take");
  Model model = import_graph(proto, patch_side);
  model.hash = hash;
  model.weights_hash = hash_weights(proto.graph());
  for (const auto& entry : proto.metadata_props())
    model.metadata[to_lower(trim(entry.key()))] = trim(entry.value());
  return model;
}

Model load_model(const fs::path& file, std::optional<int64_t> patch_side) {
  try {
    return parse_model(read_onnx(file), patch_side, fs::absolute(file).parent_path());
  } catch (const Error& error) {
    fail("{}: {}", file.string(), error.what());
  }
}

Bytes read_onnx(const fs::path& file) {
  int64_t budget = kMaxModelBytes;
  return read_part(file, 0, {}, budget);
}

Bytes with_metadata(std::string_view onnx, const fs::path& folder,
                    const std::map<std::string, std::string>& metadata) {
  std::uint64_t hash = 0;
  onnx::ModelProto proto = parse_whole(onnx, folder, hash);
  auto& entries = *proto.mutable_metadata_props();
  for (int i = entries.size(); i-- > 0;) {
    if (metadata.contains(to_lower(trim(entries[i].key())))) entries.DeleteSubrange(i, 1);
  }
  for (const auto& [key, value] : metadata) {
    onnx::StringStringEntryProto& entry = *entries.Add();
    entry.set_key(key);
    entry.set_value(value);
  }
  return proto.SerializeAsString();
}

}  // namespace oncoscale::nn
