#include "nn/cpu/convolution.hpp"

#include <mutex>

#include "nn/backend.hpp"
#include "nn/cpu/onednn.hpp"

namespace oncoscale::nn {
namespace {

using dnnl::memory;
using Tag = memory::format_tag;

memory::data_type type_of(const Rows& rows) {
  return rows.narrow ? memory::data_type::bf16 : memory::data_type::f32;
}

dnnl::algorithm algorithm_of(Activation activation) {
  if (activation.kind == Activation::relu) return dnnl::algorithm::eltwise_relu;
  return activation.kind == Activation::tanh ? dnnl::algorithm::eltwise_tanh
                                             : dnnl::algorithm::eltwise_logistic;
}

dnnl::primitive_attr attributes(Activation activation) {
  dnnl::post_ops after;
  if (activation.kind != Activation::none) append(after, algorithm_of(activation), activation.slope);
  dnnl::primitive_attr result;
  result.set_post_ops(after);
  return result;
}

/// How many neighbouring pixels to present as one. Channels-last, a kernel of 4 taps at stride 2 over 3
/// channels is the same memory as 2 taps at stride 1 over 6, which fills oneDNN's pairs of bf16 and runs
/// faster.
int pixels_merged(const Conv& conv, const Rows& in) {
  const Taps& x = conv.window.x;
  return conv.groups == 1 && x.dilation == 1 && x.count % x.stride == 0 && in.width % x.stride == 0 ? x.stride
                                                                                                    : 1;
}

/// An instruction set's value has the bits of every set that it includes.
bool has(dnnl::cpu_isa wanted) {
  const auto bits = static_cast<unsigned>(wanted);
  return (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & bits) == bits;
}

}  // namespace

bool cpu_has_bf16() {
  return has(dnnl::cpu_isa::avx512_core_bf16);
}

bool cpu_can_run_bf16() {
  return has(dnnl::cpu_isa::avx512_core);
}

struct ConvWeights::State {
  explicit State(const Conv& layer) : conv(layer) {}

  memory laid_out(const memory::desc& plain, const memory::desc& wanted, dnnl::stream& stream) {
    const std::lock_guard lock(mutex);
    for (const memory& layout : layouts) {
      if (layout.get_desc() == wanted) return layout;
    }
    memory from(plain, processor(), const_cast<float*>(conv.weights.data()));
    memory to(wanted, processor());
    dnnl::reorder(from, to).execute(stream, from, to);
    stream.wait();
    return layouts.emplace_back(to);
  }

  const Conv& conv;
  std::mutex mutex;
  std::vector<memory> layouts;
};

ConvWeights::ConvWeights(const Conv& conv) : state_(std::make_unique<State>(conv)) {}
ConvWeights::~ConvWeights() = default;

struct CpuConvolution::State {
  dnnl::stream stream{processor()};
  dnnl::convolution_forward primitive;
  std::unordered_map<int, memory> arguments;
  dnnl::eltwise_forward activation;  // if it is not fused
};

CpuConvolution::CpuConvolution(ConvWeights& weights, const Rows& in, const Rows& out, int64_t out_rows) {
  omp_set_num_threads(1);  // a setting of the calling thread, which oneDNN reads both now and when it runs
  state_ = std::make_unique<State>();
  const Conv& conv = weights.state_->conv;
  const auto& [y, x] = conv.window;
  const int merged = pixels_merged(conv, in);
  const bool grouped = conv.groups > 1;
  // A fused activation takes a whole vector for each pixel, which is mostly wasted on a network's last few
  // channels.
  const bool activates_apart = conv.activation.kind != Activation::none && out.channels <= 4 && !out.narrow;

  memory::dims kernel{out.channels / conv.groups, in.channels * merged / conv.groups, y.count,
                      x.count / merged};
  if (grouped) kernel.insert(kernel.begin(), conv.groups);
  const memory::desc source({1, in.channels * merged, y.inputs(out_rows), in.width / merged}, type_of(in),
                            Tag::nhwc);
  const memory::desc target({1, out.channels, out_rows, out.width}, type_of(out), Tag::nhwc);
  const memory::desc bias({out.channels}, memory::data_type::f32, Tag::x);
  const memory::dims no_padding{0, 0};
  const auto description = plan_forward<dnnl::convolution_forward>(
      attributes(activates_apart ? Activation{} : conv.activation), dnnl::prop_kind::forward_inference,
      dnnl::algorithm::convolution_direct, source, memory::desc(kernel, type_of(in), Tag::any), bias, target,
      memory::dims{y.stride, x.stride / merged}, memory::dims{y.dilation - 1, x.dilation - 1}, no_padding,
      no_padding);
  if (activates_apart)
    state_->activation = in_place(algorithm_of(conv.activation), conv.activation.slope, target);

  const memory::desc plain(kernel, memory::data_type::f32, grouped ? Tag::gohwi : Tag::ohwi);
  state_->primitive = dnnl::convolution_forward(description);
  state_->arguments = {
      {DNNL_ARG_SRC, memory(source, processor(), nullptr)},
      {DNNL_ARG_DST, memory(target, processor(), nullptr)},
      {DNNL_ARG_BIAS, memory(bias, processor(), const_cast<float*>(conv.bias.data()))},
      {DNNL_ARG_WEIGHTS, weights.state_->laid_out(plain, description.weights_desc(), state_->stream)}};
}

CpuConvolution::~CpuConvolution() = default;

void CpuConvolution::run(const Rows& in, const Rows& out) {
  state_->arguments[DNNL_ARG_SRC].set_data_handle(in.data);
  state_->arguments[DNNL_ARG_DST].set_data_handle(out.data);
  state_->primitive.execute(state_->stream, state_->arguments);
  if (state_->activation) {
    const memory& target = state_->arguments[DNNL_ARG_DST];
    state_->activation.execute(state_->stream, {{DNNL_ARG_SRC, target}, {DNNL_ARG_DST, target}});
  }
  state_->stream.wait();
}

}  // namespace oncoscale::nn
