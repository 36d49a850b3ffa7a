#include "nn/cuda/convolution.hpp"

#include <limits>

namespace oncoscale::nn {
namespace {

cudnnDataType_t type_of(const DeviceTensor& tensor) {
  if (tensor.element == Element::fp32) return CUDNN_DATA_FLOAT;
  return tensor.element == Element::bf16 ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_HALF;
}

}  // namespace

CudnnConvolution::TensorDescriptor CudnnConvolution::describe(const DeviceTensor& tensor) {
  if (tensor.size() > std::numeric_limits<int>::max())
    fail("a tensor is too large for cuDNN; use a smaller --tile");
  auto descriptor = create<TensorDescriptor>(ONCOSCALE_CUDNN(cudnnCreateTensorDescriptor));
  check(ONCOSCALE_CUDNN(cudnnSetTensor4dDescriptor)(
      descriptor.get(), CUDNN_TENSOR_NHWC, type_of(tensor), 1, static_cast<int>(tensor.channels),
      static_cast<int>(tensor.height), static_cast<int>(tensor.width)));
  return descriptor;
}

CudnnConvolution::CudnnConvolution(cudnnHandle_t cudnn, const ConvolutionCall& call)
    : in_(describe(call.in)),
      out_(describe(call.out)),
      filter_(create<decltype(filter_)>(ONCOSCALE_CUDNN(cudnnCreateFilterDescriptor))),
      convolution_(create<decltype(convolution_)>(ONCOSCALE_CUDNN(cudnnCreateConvolutionDescriptor))) {
  const auto& [y, x] = call.window;
  check(ONCOSCALE_CUDNN(cudnnSetFilter4dDescriptor)(
      filter_.get(), type_of(call.in), CUDNN_TENSOR_NHWC, static_cast<int>(call.out.channels),
      static_cast<int>(call.in.channels / call.groups), y.count, x.count));
  check(ONCOSCALE_CUDNN(cudnnSetConvolution2dDescriptor)(convolution_.get(), 0, 0, y.stride, x.stride,
                                                         y.dilation, x.dilation, CUDNN_CROSS_CORRELATION,
                                                         CUDNN_DATA_FLOAT));
  check(ONCOSCALE_CUDNN(cudnnSetConvolutionGroupCount)(convolution_.get(), call.groups));
  choose_algorithm(cudnn, call.in.element != Element::fp32);
}

// In a fixed order and never by timing, which could give two ranks different algorithms and so different
// bits. The FFT and Winograd algorithms are left out: they round differently across a tile.
void CudnnConvolution::choose_algorithm(cudnnHandle_t cudnn, bool narrow) {
  for (const auto algorithm :
       {CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM}) {
    for (const cudnnMathType_t math :
         {narrow ? CUDNN_TENSOR_OP_MATH : CUDNN_FMA_MATH, narrow ? CUDNN_DEFAULT_MATH : CUDNN_FMA_MATH}) {
      check(ONCOSCALE_CUDNN(cudnnSetConvolutionMathType)(convolution_.get(), math));
      algorithm_ = algorithm;
      const cudnnStatus_t status = ONCOSCALE_CUDNN(cudnnGetConvolutionForwardWorkspaceSize)(
          cudnn, in_.get(), filter_.get(), convolution_.get(), out_.get(), algorithm_, &workspace_bytes_);
      if (status == CUDNN_STATUS_SUCCESS && workspace_bytes_ <= kMaxWorkspace) return;
    }
  }
  fail("cuDNN has no algorithm for one of the model's convolutions; try --precision fp32 or --device cpu");
}

void CudnnConvolution::run(cudnnHandle_t cudnn, const ConvolutionCall& call, void* workspace) const {
  const float one = 1;
  const float zero = 0;
  check(ONCOSCALE_CUDNN(cudnnConvolutionForward)(cudnn, &one, in_.get(), call.in.data, filter_.get(),
                                                 call.weights, convolution_.get(), algorithm_, workspace,
                                                 workspace_bytes_, &zero, out_.get(), call.out.data));
}

}  // namespace oncoscale::nn
