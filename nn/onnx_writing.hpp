#pragma once

// The pieces that ONNX files are written from.

#include <onnx.pb.h>

#include <map>
#include <span>

#include "core/bytes.hpp"
#include "core/version.hpp"

namespace oncoscale::nn {

using Dims = std::vector<std::int64_t>;

/// Of opset 13.
inline onnx::ModelProto begin_onnx(const std::map<std::string, std::string>& metadata) {
  onnx::ModelProto proto;
  proto.set_ir_version(7);
  proto.add_opset_import()->set_version(13);
  proto.set_producer_name("oncoscale");
  proto.set_producer_version(std::string(version()));
  for (const auto& [key, value] : metadata) {
    onnx::StringStringEntryProto& entry = *proto.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
  return proto;
}

inline void set(onnx::NodeProto& node, const char* name, const Dims& values) {
  onnx::AttributeProto& attribute = *node.add_attribute();
  attribute.set_name(name);
  attribute.set_type(onnx::AttributeProto::INTS);
  attribute.mutable_ints()->Add(values.begin(), values.end());
}

inline void set_integer(onnx::NodeProto& node, const char* name, std::int64_t value) {
  onnx::AttributeProto& attribute = *node.add_attribute();
  attribute.set_name(name);
  attribute.set_type(onnx::AttributeProto::INT);
  attribute.set_i(value);
}

/// As floats.
inline void declare(onnx::ValueInfoProto& value, const std::string& name, const Dims& after_batch) {
  value.set_name(name);
  auto& type = *value.mutable_type()->mutable_tensor_type();
  type.set_elem_type(onnx::TensorProto::FLOAT);
  type.mutable_shape()->add_dim()->set_dim_param("batch");
  for (const std::int64_t dim : after_batch) type.mutable_shape()->add_dim()->set_dim_value(dim);
}

/// It is named after its output.
inline onnx::NodeProto& add_node(onnx::GraphProto& graph, const std::string& op,
                                 const std::vector<std::string>& inputs, const std::string& output) {
  onnx::NodeProto& node = *graph.add_node();
  node.set_op_type(op);
  for (const std::string& input : inputs) node.add_input(input);
  node.set_name(output);
  node.add_output(output);
  return node;
}

/// Returns the name.
inline std::string add_constant(onnx::GraphProto& graph, const std::string& name, const Dims& dims,
                                std::span<const float> values) {
  onnx::TensorProto& tensor = *graph.add_initializer();
  tensor.set_name(name);
  tensor.set_data_type(onnx::TensorProto::FLOAT);
  tensor.mutable_dims()->Add(dims.begin(), dims.end());
  tensor.set_raw_data(std::string(as_chars(values)));
  return name;
}

}  // namespace oncoscale::nn
