#pragma once

// The two ways of getting from an image in device memory to its map.

#include "nn/cuda/device.hpp"

namespace oncoscale::nn {

/// Device memory that only grows.
class DeviceMemory {
 public:
  /// The stream must be idle. `moved` is set if what it held is freed.
  void* reserve(Device& device, std::size_t bytes, bool& moved) {
    if (bytes > bytes_) {
      buffer_.reset();
      bytes_ = 0;
      buffer_ = device.allocate(bytes);
      bytes_ = bytes;
      moved = true;
    }
    return buffer_.get();
  }

 private:
  Buffer buffer_;
  std::size_t bytes_ = 0;
};

template <class T>
Buffer upload(Device& device, Stream& stream, const std::vector<T>& values) {
  Buffer buffer = device.allocate(values.size() * sizeof(T));
  stream.copy(buffer.get(), values.data(), values.size() * sizeof(T));
  stream.wait();
  return buffer;
}

/// A network's weights on a device. Thread-safe.
class DevicePlan {
 public:
  using Enqueue = std::function<void(Stream&)>;

  virtual ~DevicePlan() = default;

  /// Finds room for the activations in an engine's `memory`, and gives what queues the work.
  virtual Enqueue prepare(const std::uint8_t* rgb, Size map, float* probabilities,
                          std::vector<DeviceMemory>& memory, bool& moved) const = 0;
};

/// cuDNN's convolutions and our own kernels, a layer at a time. The network and the device must outlive a
/// plan.
std::unique_ptr<DevicePlan> make_layered_plan(const DenseNetwork& dense, Precision precision, Device& device);

/// One kernel, in fp16. Null unless the network is of the compact kind and the device has the shared memory
/// for it.
std::unique_ptr<DevicePlan> make_fused_plan(const DenseNetwork& dense, Device& device);

}  // namespace oncoscale::nn
