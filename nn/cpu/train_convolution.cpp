#include "nn/cpu/train_convolution.hpp"

#include <algorithm>

#include "nn/cpu/onednn.hpp"

namespace oncoscale::nn {

namespace {

using dnnl::memory;
using Tag = memory::format_tag;
constexpr auto kFloat = memory::data_type::f32;
constexpr auto kDirect = dnnl::algorithm::convolution_direct;

memory::desc describe(const Batch& batch) {
  return {{batch.count, batch.channels, batch.height, batch.width}, kFloat, Tag::nhwc};
}

memory over(const memory::desc& description, const float* data) {
  return {description, processor(), const_cast<float*>(data)};
}

/// A kernel that covers its whole input. As a matrix product it needs no change to the layout of its weights,
/// which are most of a model's.
class DenseLayer : public Convolution {
 public:
  DenseLayer(const Shape& shape, int threads)
      : batch_(shape.in.count),
        inputs_(shape.in.size() / batch_),
        outputs_(shape.out.channels),
        bias_(shape.bias),
        threads_(threads) {}

  void forward(const float* in, const float* parameters, float* out) override {
    multiply("NT", batch_, outputs_, inputs_, in, parameters, out);
    for (int64_t i = 0; bias_ && i < batch_ * outputs_; ++i)
      out[i] += parameters[inputs_ * outputs_ + i % outputs_];
  }

  void backward(const float* in, const float* parameters, const float* d_out, float* d_in,
                float* gradient) override {
    if (d_in != nullptr) multiply("NN", batch_, inputs_, outputs_, d_out, parameters, d_in);
    multiply("TN", outputs_, inputs_, batch_, d_out, in, gradient);
    if (!bias_) return;
    float* d_bias = gradient + inputs_ * outputs_;
    std::fill_n(d_bias, outputs_, 0.0F);
    for (int64_t i = 0; i < batch_ * outputs_; ++i) d_bias[i % outputs_] += d_out[i];
  }

 private:
  /// (rows, depth) by (depth, columns), either of which is stored transposed if its letter is T.
  void multiply(const char* letters, int64_t rows, int64_t columns, int64_t depth, const float* a,
                const float* b, float* out) const {
    omp_set_num_threads(threads_);
    dnnl::error::wrap_c_api(
        dnnl_sgemm(letters[0], letters[1], rows, columns, depth, 1, a, letters[0] == 'T' ? rows : depth, b,
                   letters[1] == 'T' ? depth : columns, 0, out, columns),
        "a matrix product failed");
  }

  int64_t batch_, inputs_, outputs_;
  bool bias_;
  int threads_;
};

class DnnlConvolution : public Convolution {
 public:
  DnnlConvolution(const Shape& shape, int threads)
      : weights_(shape.weights()), threads_(threads), in_(describe(shape.in)), out_(describe(shape.out)) {
    omp_set_num_threads(threads_);
    const auto& [y, x] = shape.window;
    memory::dims kernel{shape.out.channels / shape.groups, shape.in.channels / shape.groups, y.count,
                        x.count};
    if (shape.groups > 1) kernel.insert(kernel.begin(), shape.groups);
    plain_ = {kernel, kFloat, shape.groups > 1 ? Tag::gohwi : Tag::ohwi};
    if (shape.bias) bias_ = {{shape.out.channels}, kFloat, Tag::x};
    const memory::desc any(kernel, kFloat, Tag::any);
    const memory::dims strides{y.stride, x.stride};
    const memory::dims gaps{y.dilation - 1, x.dilation - 1};
    const memory::dims pads{y.pad, x.pad};

    const auto forward = plan_forward<dnnl::convolution_forward>(
        {}, dnnl::prop_kind::forward_training, kDirect, in_, any, bias_, out_, strides, gaps, pads, pads);
    forward_ = pass<dnnl::convolution_forward>(forward);
    if (!shape.trains) return;
    const auto to_weights = plan_backward<dnnl::convolution_backward_weights>(
        forward, kDirect, in_, any, bias_, out_, strides, gaps, pads, pads);
    to_weights_ = pass<dnnl::convolution_backward_weights>(to_weights);
    if (!shape.needs_d_in) return;
    const auto to_input = plan_backward<dnnl::convolution_backward_data>(forward, kDirect, in_, any, out_,
                                                                         strides, gaps, pads, pads);
    to_input_ = pass<dnnl::convolution_backward_data>(to_input);
  }

  void forward(const float* in, const float* parameters, float* out) override {
    omp_set_num_threads(threads_);
    reorder(forward_, over(plain_, parameters), forward_.weights);
    forward_.primitive.execute(stream_, {{DNNL_ARG_SRC, over(in_, in)},
                                         {DNNL_ARG_WEIGHTS, forward_.weights},
                                         {DNNL_ARG_BIAS, over(bias_, parameters + weights_)},
                                         {DNNL_ARG_DST, over(out_, out)}});
    stream_.wait();
  }

  void backward(const float* in, const float* parameters, const float* d_out, float* d_in,
                float* gradient) override {
    omp_set_num_threads(threads_);
    to_weights_.primitive.execute(stream_, {{DNNL_ARG_SRC, over(in_, in)},
                                            {DNNL_ARG_DIFF_DST, over(out_, d_out)},
                                            {DNNL_ARG_DIFF_WEIGHTS, to_weights_.weights},
                                            {DNNL_ARG_DIFF_BIAS, over(bias_, gradient + weights_)}});
    reorder(to_weights_, to_weights_.weights, over(plain_, gradient));
    if (d_in != nullptr) {
      reorder(to_input_, over(plain_, parameters), to_input_.weights);
      to_input_.primitive.execute(stream_, {{DNNL_ARG_DIFF_DST, over(out_, d_out)},
                                            {DNNL_ARG_WEIGHTS, to_input_.weights},
                                            {DNNL_ARG_DIFF_SRC, over(in_, d_in)}});
    }
    stream_.wait();
  }

 private:
  /// Each pass wants the weights, or gives their gradient, in a layout of its own.
  struct Pass {
    dnnl::primitive primitive;
    memory weights;
    dnnl::reorder change_layout;
  };

  template <class Primitive>
  [[nodiscard]] Pass pass(const typename Primitive::primitive_desc& description) const {
    constexpr bool kReads = !std::is_same_v<Primitive, dnnl::convolution_backward_weights>;
    const memory::desc layout =
        description.query_md(kReads ? dnnl::query::weights_md : dnnl::query::diff_weights_md);
    return {Primitive(description),
            {layout, processor()},
            dnnl::reorder({processor(), kReads ? plain_ : layout, processor(), kReads ? layout : plain_})};
  }

  void reorder(const Pass& pass, memory from, memory to) { pass.change_layout.execute(stream_, from, to); }

  int64_t weights_;
  int threads_;
  memory::desc in_, out_, plain_, bias_;
  dnnl::stream stream_{processor()};
  Pass forward_, to_weights_, to_input_;
};

/// A 1x1 kernel with a stride, as a plain one on the pixels that it sees. oneDNN 2.6 would do the same, but
/// writes past its scratch memory.
class SkippingConvolution : public Convolution {
 public:
  SkippingConvolution(const Shape& shape, int threads)
      : shape_(shape),
        seen_(shape.out.pixels() * shape.in.channels),
        d_seen_(shape.trains ? seen_.size() : 0) {
    Shape plain = shape;
    plain.window = {};
    plain.in = {nullptr, shape.out.count, shape.out.height, shape.out.width, shape.in.channels};
    plain_ = make_onednn_convolution(plain, threads);
  }

  void forward(const float* in, const float* parameters, float* out) override {
    const int64_t channels = shape_.in.channels;
    for (int64_t i = 0; i < shape_.out.pixels(); ++i)
      std::copy_n(in + source(i), channels, &seen_[i * channels]);
    plain_->forward(seen_.data(), parameters, out);
  }

  void backward(const float* /*in*/, const float* parameters, const float* d_out, float* d_in,
                float* gradient) override {
    plain_->backward(seen_.data(), parameters, d_out, d_in != nullptr ? d_seen_.data() : nullptr, gradient);
    if (d_in == nullptr) return;
    const int64_t channels = shape_.in.channels;
    std::fill_n(d_in, shape_.in.size(), 0.0F);
    for (int64_t i = 0; i < shape_.out.pixels(); ++i)
      std::copy_n(&d_seen_[i * channels], channels, d_in + source(i));
  }

 private:
  [[nodiscard]] int64_t source(int64_t pixel) const {
    const Batch::Index at = shape_.out.index(pixel * shape_.out.channels);
    return shape_.in.offset({at.n, at.y * shape_.window.y.stride, at.x * shape_.window.x.stride, 0});
  }

  Shape shape_;
  std::vector<float> seen_, d_seen_;
  std::unique_ptr<Convolution> plain_;
};

}  // namespace

std::unique_ptr<Convolution> make_onednn_convolution(const Convolution::Shape& shape, int threads) {
  const auto& [y, x] = shape.window;
  if (shape.groups == 1 && y.pad == 0 && x.pad == 0 && y.count == shape.in.height &&
      x.count == shape.in.width)
    return std::make_unique<DenseLayer>(shape, threads);
  if (y.count * x.count == 1 && y.stride * x.stride > 1)
    return std::make_unique<SkippingConvolution>(shape, threads);
  return std::make_unique<DnnlConvolution>(shape, threads);
}

}  // namespace oncoscale::nn
