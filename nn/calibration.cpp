#include "nn/calibration.hpp"

#include <fmt/format.h>

#include "core/bytes.hpp"
#include "core/hash.hpp"
#include "core/text.hpp"

namespace oncoscale::nn {

namespace {

/// The format's version, and a hash of all that the ranges depend on.
std::string heading(const Model& model, const Conventions& conventions) {
  return "1 " +
         to_hex(hash_bytes(pack(conventions.bgr, conventions.scale, conventions.shift), model.weights_hash));
}

/// ONNX names may hold any character.
std::string key_of(const Layer& layer) {
  return to_hex(hash_bytes(layer.output));
}

}  // namespace

void merge_ranges(Ranges& ranges, const Ranges& more) {
  if (ranges.empty()) ranges = more;
  for (std::size_t tensor = 0; tensor < more.size(); ++tensor) {
    for (std::size_t c = 0; c < more[tensor].size(); ++c) {
      Range& range = ranges[tensor][c];
      range = {std::min(range.low, more[tensor][c].low), std::max(range.high, more[tensor][c].high)};
    }
  }
}

std::string calibration_text(const Model& model, const Conventions& conventions, const DenseNetwork& dense) {
  std::string text = heading(model, conventions);
  for (std::size_t i = 0; i < dense.network.layers.size(); ++i) {
    const Layer& layer = dense.network.layers[i];
    text += fmt::format("; {}", key_of(layer));
    for (const Range& range : dense.ranges.at(i + 1)) {
      if (!std::isfinite(range.high - range.low))
        fail("layer '{}' overflows, so the model cannot be calibrated", layer.name);
      text += fmt::format(" {:.4g} {:.4g}", range.low, range.high);
    }
  }
  return text;
}

Ranges stored_ranges(const Model& model, const Conventions& conventions, const Network& dense) {
  const auto stored = model.metadata.find(kCalibrationKey);
  if (stored == model.metadata.end()) return {};
  const std::vector<std::string_view> parts = split(stored->second, ';');
  if (parts[0] != heading(model, conventions)) return {};
  std::map<std::string_view, std::vector<Range>> by_key;
  for (const std::string_view part : std::span(parts).subspan(1)) {
    const std::vector<std::string_view> words = split(part, ' ');
    std::vector<Range> ranges;
    for (std::size_t i = 1; i + 1 < words.size(); i += 2) {
      const auto low = static_cast<float>(parse_number(words[i]).value_or(NAN));
      const auto high = static_cast<float>(parse_number(words[i + 1]).value_or(NAN));
      if (!std::isfinite(high - low) || high < low) return {};
      ranges.push_back({low, high});
    }
    by_key[words[0]] = std::move(ranges);
  }
  const std::vector<Shape> shapes = tensor_shapes(dense, model.patch);
  Ranges ranges(1);
  for (const Layer& layer : dense.layers) {
    const auto found = by_key.find(key_of(layer));
    if (found == by_key.end() || std::ssize(found->second) != shapes[ranges.size()].channels) return {};
    ranges.push_back(found->second);
  }
  return ranges;
}

}  // namespace oncoscale::nn
