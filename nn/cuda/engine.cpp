// Runs a dense network on a GPU, a layer at a time. Each engine has its own stream and tensors, so with two
// engines on two threads one tile is copied up or down while the other is computed.

#include "nn/cuda/device.hpp"

namespace oncoscale::nn {
namespace {

struct Shared {
  /// For a convolution, its weights and bias; for a pointwise layer, its scale and shift.
  struct Parameters {
    Buffer factors, offsets;
  };

  DenseNetwork dense;
  std::unique_ptr<Device> device;
  std::vector<bool> narrow;
  std::vector<Parameters> parameters;  // by layer
};

const float* floats(const Buffer& buffer) {
  return reinterpret_cast<const float*>(buffer.get());
}

class DeviceEngine : public Engine {
 public:
  explicit DeviceEngine(Shared& shared)
      : shared_(shared), memory_(shared.narrow.size()), stream_(shared.device->make_stream()) {}

  void run(const std::uint8_t* rgb, Size map, float* probabilities) override {
    const DenseNetwork& dense = shared_.dense;
    std::vector<DeviceTensor> tensors;
    std::size_t unrounded_bytes = 0;
    for (const Shape& shape : tensor_shapes(dense.network, dense.input_size(map))) {
      const std::size_t t = tensors.size();
      DeviceTensor& tensor = tensors.emplace_back(
          DeviceTensor{nullptr, shape.height, shape.width, shape.channels, shared_.narrow[t]});
      tensor.data = reserve(memory_[t], tensor.bytes());
      if (t > 0 && changes_type(t - 1))
        unrounded_bytes = std::max(unrounded_bytes, shape.size() * sizeof(float));
    }
    // Everything is allocated before anything is queued: the stream is idle, so outgrown memory can be freed.
    reserve(convolved_, unrounded_bytes);
    const auto* bytes = static_cast<std::uint8_t*>(reserve(bytes_, tensors[0].size()));
    const DeviceTensor result{reserve(map_, map.area() * sizeof(float)), map.height, map.width, 1, false};

    stream_->copy(bytes_.buffer.get(), rgb, tensors[0].size());
    stream_->launch(BytesKernel{bytes, tensors[0]});
    for (std::size_t layer = 0; layer < dense.network.layers.size(); ++layer) enqueue(layer, tensors);
    stream_->launch(MapKernel{tensors.back(), result, dense.output_index});
    stream_->copy(probabilities, result.data, result.bytes());
    stream_->wait();
  }

 private:
  struct Memory {
    Buffer buffer;
    std::size_t bytes = 0;
  };

  void* reserve(Memory& memory, std::size_t bytes) const {
    if (bytes > memory.bytes) {
      memory = {};
      memory = {shared_.device->allocate(bytes), bytes};
    }
    return memory.buffer.get();
  }

  /// Whether a layer is a convolution whose output is stored in another type than its input.
  [[nodiscard]] bool changes_type(std::size_t index) const {
    const Layer& layer = shared_.dense.network.layers[index];
    return std::holds_alternative<Conv>(layer.op) &&
           shared_.narrow[layer.inputs[0]] != shared_.narrow[index + 1];
  }

  void enqueue(std::size_t index, const std::vector<DeviceTensor>& tensors) {
    const Layer& layer = shared_.dense.network.layers[index];
    const Shared::Parameters& parameters = shared_.parameters[index];
    const DeviceTensor& in = tensors[layer.inputs.front()];
    const DeviceTensor& out = tensors[index + 1];
    std::visit(
        Overloaded{[&](const Conv& conv) {
                     DeviceTensor raw = out;
                     raw.narrow = in.narrow;
                     if (changes_type(index)) raw.data = convolved_.buffer.get();
                     stream_->convolve({in, raw, parameters.factors.get(), conv.window, conv.groups});
                     stream_->launch(
                         PointwiseKernel{raw, out, nullptr, floats(parameters.offsets), conv.activation});
                   },
                   [&](const Pool& pool) {
                     stream_->launch(PoolKernel{in, out, pool.window, pool.average});
                   },
                   [&](const Pointwise& op) {
                     stream_->launch(PointwiseKernel{in, out, floats(parameters.factors),
                                                     floats(parameters.offsets), op.activation});
                   },
                   [&](const Softmax& softmax) {
                     stream_->launch(SoftmaxKernel{in, out, softmax.logarithm});
                   },
                   [&](const Binary& binary) {
                     stream_->launch(BinaryKernel{in, tensors[layer.inputs.back()], out, binary.arithmetic});
                   }},
        layer.op);
  }

  Shared& shared_;
  std::vector<Memory> memory_;  // by tensor
  Memory bytes_, convolved_, map_;
  std::unique_ptr<Stream> stream_;
};

class DeviceBackend : public Backend {
 public:
  DeviceBackend(DenseNetwork dense, Precision precision, std::unique_ptr<Device> device)
      : shared_{std::move(dense), std::move(device)} {
    shared_.narrow = narrow_tensors(shared_.dense.network, precision, true);
    const std::unique_ptr<Stream> stream = shared_.device->make_stream();
    const auto upload = [&]<class T>(const std::vector<T>& values) {
      Buffer buffer = shared_.device->allocate(values.size() * sizeof(T));
      stream->copy(buffer.get(), values.data(), values.size() * sizeof(T));
      stream->wait();
      return buffer;
    };
    for (const Layer& layer : shared_.dense.network.layers) {
      Shared::Parameters& parameters = shared_.parameters.emplace_back();
      if (const auto* conv = std::get_if<Conv>(&layer.op)) {
        std::vector<Bf16> rounded(conv->weights.size());
        std::ranges::transform(conv->weights, rounded.begin(), to_bf16);
        parameters = {shared_.narrow[layer.inputs[0]] ? upload(rounded) : upload(conv->weights),
                      upload(conv->bias)};
      } else if (const auto* op = std::get_if<Pointwise>(&layer.op)) {
        parameters = {upload(op->scale), upload(op->shift)};
      }
    }
  }

  std::unique_ptr<Engine> make_engine() override { return std::make_unique<DeviceEngine>(shared_); }
  Buffer allocate(std::size_t bytes) override { return shared_.device->allocate_pinned(bytes); }

 private:
  Shared shared_;
};

}  // namespace

std::unique_ptr<Backend> make_device_backend(DenseNetwork dense, Precision precision,
                                             std::unique_ptr<Device> device) {
  return std::make_unique<DeviceBackend>(std::move(dense), precision, std::move(device));
}

}  // namespace oncoscale::nn
