#include "sconce/devices/prim/convolution.h"

#include <string_view>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/dispatch.h"

namespace sconce::prim {
namespace {

// With every option and every size below this, no arithmetic on positions can overflow.
constexpr int64_t kLargestOption = (int64_t{1} << 31) - 1;

absl::Status read_option(std::string_view name, Ints values, int64_t lowest,
                         absl::Span<int64_t> out) {
  if (values.empty()) return absl::OkStatus();
  SCONCE_REQUIRE(values.size() == 1 || values.size() == out.size(), name, " needs one value or ",
                 out.size(), ", but it is ", values);
  for (size_t d = 0; d < out.size(); ++d) {
    out[d] = values[values.size() == 1 ? 0 : d];
    SCONCE_REQUIRE(out[d] >= lowest && out[d] <= kLargestOption, name, " must be from ", lowest,
                   " to ", kLargestOption, ", but it is ", values);
  }
  return absl::OkStatus();
}

absl::StatusOr<int64_t> output_channels(Ints input, Ints weight, const Convolution& parameters) {
  const int64_t groups = parameters.groups;
  SCONCE_REQUIRE(groups > 0 && groups <= weight[0] && weight[0] % groups == 0, "groups is ", groups,
                 ", which does not divide the first dimension of the weight ", weight);
  const int64_t taken = parameters.transposed ? weight[0] : weight[1] * groups;
  SCONCE_REQUIRE(input[1] == taken, "the weight ", weight, " with ", groups, " group(s) takes ",
                 taken, " channels, but the input ", input, " has ", input[1]);
  return parameters.transposed ? weight[1] * groups : weight[0];
}

absl::StatusOr<int64_t> output_length(const Convolution& parameters, size_t d, int64_t length,
                                      int64_t taps, int64_t extra) {
  SCONCE_REQUIRE(length <= kLargestOption && taps > 0 && taps <= kLargestOption,
                 "a kernel of size ", taps, " cannot be applied to an input of size ", length);
  const int64_t stride = parameters.stride[d];
  const int64_t reach = (taps - 1) * parameters.dilation[d] + 1;
  const int64_t padding = 2 * parameters.padding[d];
  if (!parameters.transposed) {
    const int64_t padded = length + padding + extra;
    SCONCE_REQUIRE(padded >= reach, "the kernel spans ", reach,
                   " positions, but the input has only ", padded,
                   " with its padding; use a larger input");
    return (padded - reach) / stride + 1;
  }
  SCONCE_REQUIRE(extra < stride || extra < parameters.dilation[d], "output_padding is ", extra,
                 ", but it must be less than the stride or the dilation");
  const int64_t unpadded = (length - 1) * stride + reach + extra;
  SCONCE_REQUIRE(unpadded > padding, "the padding removes all ", unpadded,
                 " positions of the output; use a larger input");
  return unpadded - padding;
}

absl::Status check_dtypes(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  SCONCE_REQUIRE(is_floating(x.dtype()) || is_complex(x.dtype()) || is_integer(x.dtype()),
                 "there is no convolution for ", x.dtype(), "; convert the input to float32");
  for (const Tensor* parameter : {&weight, &bias}) {
    SCONCE_REQUIRE(!parameter->defined() || parameter->dtype() == x.dtype(), "the input is ", x,
                   " but the layer is ", parameter->dtype(), "; convert them to one dtype");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ConvolutionGeometry> convolution_geometry(Ints input_sizes, Ints weight_sizes,
                                                         const ConvolutionOptions& options) {
  SCONCE_REQUIRE(weight_sizes.size() >= 3 && weight_sizes.size() <= 5,
                 "the weight must have three to five dimensions, but it is ", weight_sizes);
  SCONCE_REQUIRE(input_sizes.size() == weight_sizes.size(), "the weight ", weight_sizes,
                 " needs an input with as many dimensions, but the input is ", input_sizes);
  const size_t rank = weight_sizes.size() - 2;
  Convolution parameters{.groups = options.groups, .transposed = options.transposed};
  int64_t extra[3] = {};
  SCONCE_RETURN_IF_ERROR(read_option("stride", options.stride, 1, {parameters.stride, rank}));
  SCONCE_RETURN_IF_ERROR(read_option("dilation", options.dilation, 1, {parameters.dilation, rank}));
  SCONCE_RETURN_IF_ERROR(read_option("padding", options.padding, 0, {parameters.padding, rank}));
  SCONCE_RETURN_IF_ERROR(read_option("output_padding", options.extra_padding, 0, {extra, rank}));

  Shape sizes = to_shape(input_sizes);
  SCONCE_ASSIGN_OR_RETURN(sizes[1], output_channels(input_sizes, weight_sizes, parameters));
  for (size_t d = 0; d < rank; ++d) {
    SCONCE_ASSIGN_OR_RETURN(sizes[d + 2], output_length(parameters, d, input_sizes[d + 2],
                                                        weight_sizes[d + 2], extra[d]));
  }
  SCONCE_RETURN_IF_ERROR(count_elements(sizes).status());
  return ConvolutionGeometry{parameters, std::move(sizes)};
}

absl::StatusOr<Tensor> convolution(Context& context, const Tensor& x, const Tensor& weight,
                                   const Tensor& bias, const ConvolutionOptions& options) {
  SCONCE_RETURN_IF_ERROR(check_dtypes(x, weight, bias));
  SCONCE_ASSIGN_OR_RETURN(const ConvolutionGeometry geometry,
                          convolution_geometry(x.sizes(), weight.sizes(), options));
  const Shape& sizes = geometry.output_sizes;
  SCONCE_REQUIRE(!bias.defined() || (bias.dim() == 1 && bias.size(0) == sizes[1]),
                 "the bias must have one value for each of ", sizes[1], " channels, but it is ",
                 bias);
  SCONCE_REQUIRE(x.numel() > 0 || x.size(0) == 0 || x.size(1) == 0, "the input ", x,
                 " has no positions; only its batch or its channels may be empty");
  const bool channels_last = prefers_channels_last(x) || prefers_channels_last(weight);
  const Shape strides = channels_last ? channels_last_strides(sizes) : contiguous_strides(sizes);
  SCONCE_ASSIGN_OR_RETURN(Tensor y, empty_strided(context, sizes, strides, x.dtype(), x.device()));
  SCONCE_RETURN_IF_ERROR(launch(context, geometry.parameters, {x, weight, bias}, {y}));
  return y;
}

}  // namespace sconce::prim
