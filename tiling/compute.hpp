#pragma once

#include <filesystem>

#include "mpi/placement.hpp"
#include "nn/backend.hpp"
#include "nn/train/machine.hpp"

namespace oncoscale::tiling {

enum class Device { cpu, cuda };

/// What the user asked for; empty is "auto".
struct ComputeRequest {
  std::optional<Device> device;
  std::optional<nn::Precision> precision;
};

/// Where this rank runs a network, and in what arithmetic.
struct Compute {
  Device device = Device::cpu;
  nn::Precision precision = nn::Precision::fp32;
  int gpu = 0;

  [[nodiscard]] const char* precision_name() const {
    return precision == nn::Precision::bf16 ? "bf16" : "fp32";
  }
  /// "cpu, bf16" or "cuda:1, fp32".
  [[nodiscard]] std::string describe() const;
  [[nodiscard]] std::unique_ptr<nn::Backend> make_backend(nn::DenseNetwork dense) const;
  /// Machines compute in fp32.
  [[nodiscard]] std::unique_ptr<nn::Machine> make_machine(int threads) const;
};

/// Collective. Resolves "auto" to the best that every rank has, so that no result depends on which rank made
/// it. Work stored in `output` keeps its fp32, so that a job resumes on a better machine.
Compute choose_compute(const mpi::Comm& comm, const mpi::Placement& placement, const ComputeRequest& request,
                       const std::filesystem::path& output);

}  // namespace oncoscale::tiling
