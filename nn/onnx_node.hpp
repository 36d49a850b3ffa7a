#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace onnx {
class AttributeProto;
class NodeProto;
}  // namespace onnx

namespace oncoscale::nn {

using Dims = std::vector<std::int64_t>;

/// One node of an ONNX graph, with its attributes by name.
class OnnxNode {
 public:
  explicit OnnxNode(const onnx::NodeProto& proto) : proto_(proto) {}

  [[nodiscard]] const std::string& op() const;
  /// Its own name, or else that of its output.
  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] const std::string& output() const;
  [[nodiscard]] int output_count() const;
  [[nodiscard]] int input_count() const;
  [[nodiscard]] bool has_input(int i) const;
  [[nodiscard]] const std::string& input(int i) const;

  [[nodiscard]] const onnx::AttributeProto* attribute(std::string_view name) const;
  [[nodiscard]] std::int64_t integer(std::string_view name, std::int64_t otherwise) const;
  [[nodiscard]] float real(std::string_view name, float otherwise) const;
  [[nodiscard]] std::string text(std::string_view name, const std::string& otherwise) const;
  [[nodiscard]] Dims integers(std::string_view name, const Dims& otherwise) const;

 private:
  const onnx::NodeProto& proto_;
};

}  // namespace oncoscale::nn
