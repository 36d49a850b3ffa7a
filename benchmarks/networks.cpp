// One thread's rate, in pixels of the slide a second.

#include <benchmark/benchmark.h>

#include "detection/detector.hpp"
#include "detection/synthetic.hpp"
#include "nn/backend.hpp"
#include "nn/cpu/onednn.hpp"
#include "nn/cpu/strip_engine.hpp"

namespace oncoscale {
namespace {

constexpr int64_t kTile = 512;

void sparse_kernels(benchmark::State& state, const char* model, nn::Precision precision,
                    decltype(&nn::make_cpu_backend) make = nn::make_cpu_backend) {
  if (precision == nn::Precision::bf16 && !nn::cpu_has_bf16())
    return state.SkipWithError("this processor has no bf16");
  const nn::DenseNetwork dense = detection::load_detector({model}).dense;
  const Size map{kTile / dense.stride, kTile / dense.stride};
  io::Image image(dense.input_size(map));
  detection::SyntheticSlide{}.paint({2500, 1500, image.size.width, image.size.height}, image.view());
  std::vector<float> probabilities(map.area());
  const auto backend = make(dense, precision);
  const auto engine = backend->make_engine();
  engine->run(image.rgb.data(), map, probabilities.data());
  while (state.KeepRunning()) engine->run(image.rgb.data(), map, probabilities.data());
  state.SetItemsProcessed(state.iterations() * kTile * kTile);
}

/// LeNet on one patch for each pixel, at its best: in batches, through oneDNN, in the layouts that oneDNN
/// prefers. Cutting out the patches, the ReLU and the softmax are not even counted.
void lenet_patch_by_patch(benchmark::State& state) {
  using dnnl::memory;
  constexpr int64_t kBatch = 64;
  constexpr auto kInference = dnnl::prop_kind::forward_inference;
  omp_set_num_threads(1);
  const dnnl::engine& engine = nn::processor();
  dnnl::stream stream(engine);
  const auto any = [](const memory::dims& dims) {
    return memory::desc(dims, memory::data_type::f32, memory::format_tag::any);
  };
  const auto zeros = [&](const memory::desc& layout) {
    memory made(layout, engine);
    std::fill_n(static_cast<char*>(made.get_data_handle()), layout.get_size(), 0);
    return made;
  };

  const nn::Model model = models::open_model({"lenet"});
  const std::vector<nn::Shape> shapes = nn::tensor_shapes(model.network, model.patch);
  const auto dims = [&](std::size_t tensor) {
    return memory::dims{kBatch, shapes[tensor].channels, shapes[tensor].height, shapes[tensor].width};
  };
  std::vector<std::pair<dnnl::primitive, std::unordered_map<int, memory>>> steps;
  memory top;
  for (std::size_t i = 0; i < model.network.layers.size(); ++i) {
    const nn::Layer& layer = model.network.layers[i];
    const auto [y, x] = layer.window();
    const memory::dims strides{y.stride, x.stride};
    const memory::dims none{0, 0};
    if (std::holds_alternative<nn::Conv>(layer.op)) {
      const auto plan = nn::plan_forward<dnnl::convolution_forward>(
          {}, kInference, dnnl::algorithm::convolution_direct, any(dims(i)),
          any({dims(i + 1)[1], dims(i)[1], y.count, x.count}), any(dims(i + 1)), strides, none, none);
      top = zeros(plan.dst_desc());
      steps.push_back({dnnl::convolution_forward(plan),
                       {{DNNL_ARG_SRC, zeros(plan.src_desc())},
                        {DNNL_ARG_WEIGHTS, zeros(plan.weights_desc())},
                        {DNNL_ARG_DST, top}}});
    } else if (std::holds_alternative<nn::Pool>(layer.op)) {
      const auto plan = nn::plan_forward<nn::DnnlPooling>({}, kInference, dnnl::algorithm::pooling_max,
                                                          top.get_desc(), any(dims(i + 1)), strides,
                                                          memory::dims{y.count, x.count}, none, none, none);
      steps.push_back({nn::DnnlPooling(plan), {{DNNL_ARG_SRC, top}, {DNNL_ARG_DST, zeros(plan.dst_desc())}}});
    }
  }
  while (state.KeepRunning()) {
    for (const auto& [primitive, arguments] : steps) primitive.execute(stream, arguments);
    stream.wait();
  }
  state.SetItemsProcessed(state.iterations() * kBatch);
}

BENCHMARK(lenet_patch_by_patch);
BENCHMARK_CAPTURE(sparse_kernels, lenet_fp32, "lenet", nn::Precision::fp32);
BENCHMARK_CAPTURE(sparse_kernels, lenet_bf16, "lenet", nn::Precision::bf16);
BENCHMARK_CAPTURE(sparse_kernels, lenet_int8, "lenet", nn::Precision::int8);
BENCHMARK_CAPTURE(sparse_kernels, lenet_fp32_onednn, "lenet", nn::Precision::fp32, nn::make_strip_backend);
BENCHMARK_CAPTURE(sparse_kernels, nuclei_int8, "nuclei", nn::Precision::int8);
BENCHMARK_CAPTURE(sparse_kernels, nuclei_fp32_onednn, "nuclei", nn::Precision::fp32, nn::make_strip_backend);
BENCHMARK_CAPTURE(sparse_kernels, nuclei_fp32, "nuclei", nn::Precision::fp32);
BENCHMARK_CAPTURE(sparse_kernels, nuclei_bf16, "nuclei", nn::Precision::bf16);

}  // namespace
}  // namespace oncoscale
