#pragma once

#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "core/geometry.hpp"

namespace onnx {
class ModelProto;
}

namespace oncoscale::test {

using Dims = std::vector<int64_t>;

/// Writes an ONNX file a node at a time. Each call returns the name of the tensor that it makes.
class OnnxBuilder {
 public:
  using Attributes = std::map<std::string, std::variant<int, float, Dims, std::string>>;
  static constexpr const char* kInput = "patch";

  /// A side of 0 is left open, as the batch size always is.
  explicit OnnxBuilder(Size patch, int opset = 17);
  ~OnnxBuilder();

  std::string floats(const Dims& dims, const std::vector<float>& values);
  /// Every value the same.
  std::string filled(const Dims& dims, float value);
  std::string integers(const Dims& dims, const Dims& values);
  /// The node is named after its operator and its place: "Conv_0".
  std::string node(const std::string& op, const std::vector<std::string>& inputs,
                   const Attributes& attributes = {}, int outputs = 1);
  /// Moves the last constant's values to the file `location`, whose bytes it returns.
  std::string store_apart(const std::string& location);

  /// The file, whose output is that of the last node.
  std::string finish(const std::map<std::string, std::string>& metadata = {});

 private:
  std::unique_ptr<onnx::ModelProto> model_;
};

}  // namespace oncoscale::test
