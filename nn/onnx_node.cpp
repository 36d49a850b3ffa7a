#include "nn/onnx_node.hpp"

#include <onnx.pb.h>

#include <cmath>

#include "core/error.hpp"

namespace oncoscale::nn {

const std::string& OnnxNode::op() const {
  return proto_.op_type();
}

const std::string& OnnxNode::name() const {
  return proto_.name().empty() && proto_.output_size() > 0 ? proto_.output(0) : proto_.name();
}

const std::string& OnnxNode::output() const {
  if (proto_.output_size() == 0) fail("it has no output");
  return proto_.output(0);
}

int OnnxNode::output_count() const {
  return proto_.output_size();
}

int OnnxNode::input_count() const {
  return proto_.input_size();
}

bool OnnxNode::has_input(int i) const {
  return i < proto_.input_size() && !proto_.input(i).empty();
}

const std::string& OnnxNode::input(int i) const {
  if (!has_input(i)) fail("its input {} is missing", i + 1);
  return proto_.input(i);
}

const onnx::AttributeProto* OnnxNode::attribute(std::string_view name) const {
  for (const auto& candidate : proto_.attribute()) {
    if (candidate.name() == name) return &candidate;
  }
  return nullptr;
}

std::int64_t OnnxNode::integer(std::string_view name, std::int64_t otherwise) const {
  const auto* found = attribute(name);
  return found != nullptr ? found->i() : otherwise;
}

float OnnxNode::real(std::string_view name, float otherwise) const {
  const auto* found = attribute(name);
  if (found != nullptr && !std::isfinite(found->f())) fail("its {} is not a finite number", name);
  return found != nullptr ? found->f() : otherwise;
}

std::string OnnxNode::text(std::string_view name, const std::string& otherwise) const {
  const auto* found = attribute(name);
  return found != nullptr ? found->s() : otherwise;
}

Dims OnnxNode::integers(std::string_view name, const Dims& otherwise) const {
  const auto* found = attribute(name);
  return found != nullptr ? Dims(found->ints().begin(), found->ints().end()) : otherwise;
}

}  // namespace oncoscale::nn
