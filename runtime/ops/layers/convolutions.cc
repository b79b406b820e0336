// Convolutions, under every name that an archive may hold.
#include "sconce/devices/prim/convolution.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/layers/tables.h"

namespace sconce::ops {
namespace {

using prim::ConvolutionOptions;

absl::StatusOr<Tensor> convolution(Context& context, const Tensor& x, const Tensor& weight,
                                   OptionalTensor bias, Ints stride, Ints padding, Ints dilation,
                                   bool transposed, Ints output_padding, int64_t groups) {
  return prim::convolution(
      context, x, weight, bias.value_or(Tensor()),
      {stride, padding, dilation, transposed ? output_padding : Ints(), groups, transposed});
}

// The input may lack its batch dimension.
absl::StatusOr<Tensor> convolve(Context& context, int64_t rank, const Tensor& x,
                                const Tensor& weight, OptionalTensor bias,
                                const ConvolutionOptions& options) {
  const Tensor offsets = bias.value_or(Tensor());
  if (x.dim() == rank + 2) return prim::convolution(context, x, weight, offsets, options);
  SCONCE_REQUIRE(x.dim() == rank + 1, "the input must have ", rank + 1, " dimensions, or ",
                 rank + 2, " with a batch, but it is ", x);
  SCONCE_ASSIGN_OR_RETURN(const Tensor batch, prim::unsqueeze(context, x, 0));
  SCONCE_ASSIGN_OR_RETURN(const Tensor y,
                          prim::convolution(context, batch, weight, offsets, options));
  return prim::select(context, y, 0, 0);
}

template <int kRank>
absl::StatusOr<Tensor> conv(Context& context, const Tensor& x, const Tensor& weight,
                            OptionalTensor bias, Ints stride, Ints padding, Ints dilation,
                            int64_t groups) {
  return convolve(context, kRank, x, weight, bias, {stride, padding, dilation, {}, groups});
}

template <int kRank>
absl::StatusOr<Tensor> conv_transpose(Context& context, const Tensor& x, const Tensor& weight,
                                      OptionalTensor bias, Ints stride, Ints padding,
                                      Ints output_padding, int64_t groups, Ints dilation) {
  return convolve(context, kRank, x, weight, bias,
                  {stride, padding, dilation, output_padding, groups, true});
}

// "same" keeps the input's size. Where that takes an odd amount, the far end gets more.
absl::StatusOr<Tensor> convolution_mode(Context& context, const Tensor& x, const Tensor& weight,
                                        OptionalTensor bias, Ints stride, std::string_view mode,
                                        Ints dilation, int64_t groups) {
  SCONCE_REQUIRE(mode == "same" || mode == "valid", "padding must be \"same\" or \"valid\", not \"",
                 mode, "\"");
  const int64_t rank = weight.dim() - 2;
  Shape padding;
  Shape extra;
  if (mode == "same") {
    for (const int64_t step : stride) {
      SCONCE_REQUIRE(step == 1, "padding=\"same\" needs a stride of 1, not ", stride);
    }
    for (int64_t d = 0; d < rank; ++d) {
      const int64_t gap = dilation.empty() ? 1 : dilation[d % dilation.size()];
      int64_t total = 0;
      SCONCE_REQUIRE(!__builtin_mul_overflow(gap, weight.size(d + 2) - 1, &total), "the dilation ",
                     dilation, " is too large");
      padding.push_back(total / 2);
      extra.push_back(total % 2);
    }
  }
  return convolve(context, rank, x, weight, bias, {stride, padding, dilation, extra, groups});
}

template <int kRank>
absl::StatusOr<Tensor> conv_with_mode(Context& context, const Tensor& x, const Tensor& weight,
                                      OptionalTensor bias, Ints stride, std::string_view mode,
                                      Ints dilation, int64_t groups) {
  SCONCE_REQUIRE(weight.dim() == kRank + 2, "the weight must have ", kRank + 2,
                 " dimensions, but it is ", weight);
  return convolution_mode(context, x, weight, bias, stride, mode, dilation, groups);
}

// x is [time, batch, in] and the weight [taps, in, out].
absl::StatusOr<Tensor> conv_tbc(Context& context, const Tensor& x, const Tensor& weight,
                                const Tensor& bias, int64_t padding) {
  SCONCE_REQUIRE(x.dim() == 3 && weight.dim() == 3,
                 "the input and the weight must have three dimensions, but they are ", x, " and ",
                 weight);
  SCONCE_ASSIGN_OR_RETURN(const Tensor signal, prim::move_dim(context, x, 0, 2));
  SCONCE_ASSIGN_OR_RETURN(const Tensor filters, prim::transpose(context, weight, 0, 2));
  SCONCE_ASSIGN_OR_RETURN(
      Tensor y, prim::convolution(context, signal, filters, bias, {.padding = {padding}}));
  SCONCE_ASSIGN_OR_RETURN(y, prim::move_dim(context, y, 2, 0));
  return prim::contiguous(context, y);
}

// The rest are entry points of PyTorch's own backends, which its optimizers write into archives.

absl::StatusOr<Tensor> backend_convolution(Context& context, const Tensor& x, const Tensor& weight,
                                           OptionalTensor bias, Ints padding, Ints stride,
                                           Ints dilation, int64_t groups) {
  return convolution(context, x, weight, bias, stride, padding, dilation, false, {}, groups);
}

absl::StatusOr<Expr> convolution_relu(Context& context, const Tensor& x, const Tensor& weight,
                                      OptionalTensor bias, Ints stride, Ints padding, Ints dilation,
                                      int64_t groups) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor y, backend_convolution(context, x, weight, bias, padding,
                                                              stride, dilation, groups));
  return prim::maximum(y, 0);
}

absl::StatusOr<Expr> convolution_add_relu(Context& context, const Tensor& x, const Tensor& weight,
                                          const Tensor& residual,
                                          const std::optional<Scalar>& alpha, OptionalTensor bias,
                                          Ints stride, Ints padding, Ints dilation,
                                          int64_t groups) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor y, backend_convolution(context, x, weight, bias, padding,
                                                              stride, dilation, groups));
  return prim::maximum(y + Expr(residual) * alpha.value_or(1), 0);
}

// oneDNN's layouts only serve its kernels, so such a tensor is an ordinary one here.
absl::StatusOr<Tensor> to_mkldnn(Context& context, const Tensor& x,
                                 const std::optional<DType>& dtype) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor copy, prim::clone(context, x, MemoryFormat::kContiguous));
  return prim::to_dtype(context, copy, dtype.value_or(x.dtype()));
}

Tensor keep_weight(const Tensor& weight) { return weight; }

#define SCONCE_OPERANDS "(Tensor input, Tensor weight, Tensor? bias"
#define SCONCE_GENERAL                                                                     \
  SCONCE_OPERANDS                                                                          \
  ", int[] stride, int[] padding, int[] dilation, bool transposed, int[] output_padding, " \
  "int groups"
#define SCONCE_CONVOLUTIONS(n)                                                                    \
  define_op<conv<n>>("aten::conv" #n "d" SCONCE_OPERANDS "=None, int[" #n "] stride=1, int[" #n   \
                     "] padding=0, int[" #n "] dilation=1, int groups=1) -> Tensor"),             \
      define_op<conv_with_mode<n>>("aten::conv" #n "d.padding" SCONCE_OPERANDS "=None, int[" #n   \
                                   "] stride=1, str padding=\"valid\", int[" #n                   \
                                   "] dilation=1, int groups=1) -> Tensor"),                      \
      define_op<conv_transpose<n>>("aten::conv_transpose" #n "d" SCONCE_OPERANDS "=None, int[" #n \
                                   "] stride=1, int[" #n "] padding=0, int[" #n                   \
                                   "] output_padding=0, int groups=1, int[" #n                    \
                                   "] dilation=1) -> Tensor")

constexpr OpDef kOps[] = {
    SCONCE_CONVOLUTIONS(1),
    SCONCE_CONVOLUTIONS(2),
    SCONCE_CONVOLUTIONS(3),
    define_op<convolution>("aten::convolution" SCONCE_GENERAL ") -> Tensor"),
    // Files before PyTorch 1.7 lack the last argument.
    define_op<convolution>("aten::_convolution" SCONCE_GENERAL
                           ", bool benchmark, bool deterministic, bool cudnn_enabled, "
                           "bool allow_tf32=True) -> Tensor"),
    define_op<convolution_mode>(
        "aten::_convolution_mode" SCONCE_OPERANDS
        ", int[] stride, str padding, int[] dilation, int groups) -> Tensor"),
    define_op<conv_tbc>(
        "aten::conv_tbc(Tensor self, Tensor weight, Tensor bias, int pad=0) -> Tensor"),

    define_op<backend_convolution>(
        "aten::mkldnn_convolution(Tensor self, Tensor weight, Tensor? bias, int[] padding, "
        "int[] stride, int[] dilation, int groups) -> Tensor"),
    define_op<convolution_relu>(
        "aten::cudnn_convolution_relu(Tensor self, Tensor weight, Tensor? bias, int[] stride, "
        "int[] padding, int[] dilation, int groups) -> Tensor"),
    define_op<convolution_add_relu>(
        "aten::cudnn_convolution_add_relu(Tensor self, Tensor weight, Tensor z, Scalar? alpha, "
        "Tensor? bias, int[] stride, int[] padding, int[] dilation, int groups) -> Tensor"),
    define_alias("aten::miopen_convolution_relu", "aten::cudnn_convolution_relu"),
    define_alias("aten::miopen_convolution_add_relu", "aten::cudnn_convolution_add_relu"),
    define_op<to_mkldnn>("aten::to_mkldnn(Tensor self, ScalarType? dtype=None) -> Tensor"),
    define_op<keep_weight>(
        "aten::mkldnn_reorder_conv2d_weight(Tensor(a) self, int[2] padding=0, int[2] stride=1, "
        "int[2] dilation=1, int groups=1, int[]? input_size=None) -> Tensor(a)"),
    define_alias("aten::mkldnn_reorder_conv3d_weight", "aten::mkldnn_reorder_conv2d_weight"),
};

}  // namespace

OpDefs convolution_ops() { return kOps; }

}  // namespace sconce::ops
