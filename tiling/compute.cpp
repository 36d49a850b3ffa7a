#include "tiling/compute.hpp"

#include "core/log.hpp"
#include "tiling/state.hpp"

namespace oncoscale::tiling {

std::string Compute::describe() const {
  return fmt::format("{}, {}", device == Device::cuda ? fmt::format("cuda:{}", gpu) : "cpu",
                     precision_name());
}

std::unique_ptr<nn::Backend> Compute::make_backend(nn::DenseNetwork dense) const {
  if (device == Device::cuda) return nn::make_cuda_backend(std::move(dense), precision, gpu);
  return nn::make_cpu_backend(std::move(dense), precision);
}

std::unique_ptr<nn::Machine> Compute::make_machine(int threads) const {
  return device == Device::cuda ? nn::make_cuda_machine(gpu) : nn::make_cpu_machine(threads);
}

Compute choose_compute(const mpi::Comm& comm, const mpi::Placement& placement, const ComputeRequest& request,
                       const std::filesystem::path& output) {
  nn::Gpus gpus;
  bool resumes_fp32 = false;
  comm.together([&] {
    if (request.device != Device::cpu) gpus = nn::find_gpus();
    if (request.device == Device::cuda && gpus.count == 0) fail("--device cuda: {}", gpus.why_none);
    if (comm.is_root())
      resumes_fp32 =
          JobState(output).settings().value_or("").find(R"("precision":"fp32")") != std::string::npos;
  });

  Compute compute;
  if (comm.all(gpus.count > 0)) {
    compute.device = Device::cuda;
    compute.gpu = placement.gpu(gpus.count);
  } else if (gpus.count > 0 && placement.node_rank == 0) {
    log_warning("{} has a GPU, but some ranks see none, so all use their processors", placement.host);
  }
  const bool has_bf16 = compute.device == Device::cuda ? gpus.have_bf16 : nn::cpu_has_bf16();
  compute.precision = request.precision.value_or(comm.all(has_bf16 && !resumes_fp32) ? nn::Precision::bf16
                                                                                     : nn::Precision::fp32);
  return compute;
}

}  // namespace oncoscale::tiling
