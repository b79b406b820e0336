#include "sconce/devices/gpu/images.h"
#include "sconce/devices/gpu/primitives.h"
#include "sconce/devices/gpu/tiles.h"
#include "sconce/devices/prim/convolution.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/strides.h"
#include "sconce/devices/status.h"

namespace sconce::gpu {
namespace {

constexpr int64_t kRowsOfThread = 4;
constexpr int64_t kMostUnrolledTaps = 49;

// With few outputs a library wastes most of its tile, but our thin kernel sums term by term.
constexpr int64_t kLeastTermsForLibrary = 64;

// Nothing if y has positions that only more padding at the far end gives.
std::optional<DenseConvolution> describe(const Gpu& gpu, const Launch& launch) {
  const prim::Convolution& window = *launch.as<prim::Convolution>();
  const Tensor& y = launch.outputs[0];
  const size_t axes = y.dim() - 2;
  DenseConvolution dense = {y.dtype(),
                            !y.is_contiguous(),
                            to_shape(launch.inputs[0].sizes()),
                            to_shape(launch.inputs[1].sizes()),
                            to_shape(y.sizes()),
                            to_shape({window.stride, axes}),
                            to_shape({window.padding, axes}),
                            to_shape({window.dilation, axes}),
                            window.groups,
                            gpu.allows_tf32(),
                            window.transposed};
  const Shape& larger = window.transposed ? dense.y_sizes : dense.x_sizes;
  const Shape& smaller = window.transposed ? dense.x_sizes : dense.y_sizes;
  for (size_t d = 0; d < axes; ++d) {
    const int64_t room = larger[2 + d] + 2 * window.padding[d] -
                         window.dilation[d] * (dense.weight_sizes[2 + d] - 1) - 1;
    if (room < 0 || larger[2 + d] == 0 || room / window.stride[d] + 1 != smaller[2 + d])
      return std::nullopt;
  }
  if (axes == 1) {
    for (Shape* values :
         {&dense.x_sizes, &dense.weight_sizes, &dense.y_sizes, &dense.stride, &dense.dilation})
      values->push_back(1);
    dense.padding.push_back(0);
  }
  return dense;
}

absl::StatusOr<Tensor> laid_out(Gpu& gpu, const Tensor& x, bool is_channels_last) {
  const Shape strides =
      is_channels_last ? channels_last_strides(x.sizes()) : contiguous_strides(x.sizes());
  const Walk both(x.sizes(), {strides, to_shape(x.strides())}, Walk::kAsFirstLies);
  if (both.dimensions().size() <= 1 && both.first_stride(1).value_or(1) == 1) return x;
  SCONCE_ASSIGN_OR_RETURN(Tensor copy, gpu.scratch(x.sizes(), x.dtype(), strides));
  SCONCE_RETURN_IF_ERROR(run(gpu, prim::Copy{}, {x}, {copy}));
  return copy;
}

absl::Status add_bias(Gpu& gpu, const Tensor& bias, const Tensor& y) {
  const Shape sizes = channel_shape(y.sizes());
  SCONCE_ASSIGN_OR_RETURN(const Tensor spread,
                          view(bias, sizes, Shape(sizes.size(), bias.stride(0))));
  const prim::Elementwise sum = {
      .dtype = y.dtype(), .step_count = 1, .steps = {{prim::Opcode::kAdd, {0, 1, 0}}}};
  return run(gpu, sum, {y, spread}, {y});
}

// Returns whether a library has taken it.
absl::StatusOr<bool> convolve_in_library(Gpu& gpu, const Launch& launch, const Epilogue& epilogue) {
  const Tensor& bias = launch.inputs[2];
  const Tensor& y = launch.outputs[0];
  std::optional<DenseConvolution> plain = describe(gpu, launch);
  if (!plain || !gpu.can_convolve(*plain)) return false;
  SCONCE_ASSIGN_OR_RETURN(const Tensor x, laid_out(gpu, launch.inputs[0], plain->is_channels_last));
  SCONCE_ASSIGN_OR_RETURN(const Tensor weight,
                          laid_out(gpu, launch.inputs[1], plain->is_channels_last));
  plain->x = address_of(x);
  plain->weight = address_of(weight);
  plain->y = address_of(y);

  bool has_run = false;
  Epilogue rest = epilogue;
  if (bias.defined() && bias.is_contiguous() && !plain->is_transposed) {
    DenseConvolution fused = *plain;
    fused.bias = address_of(bias);
    fused.residual = rest.take_residual(y.dtype());
    fused.has_relu = rest.take_relu();
    SCONCE_ASSIGN_OR_RETURN(has_run, gpu.convolve(fused));
  }
  if (!has_run) {
    rest = epilogue;
    SCONCE_ASSIGN_OR_RETURN(has_run, gpu.convolve(*plain));
    if (has_run && bias.defined()) SCONCE_RETURN_IF_ERROR(add_bias(gpu, bias, y));
  }
  if (has_run) SCONCE_RETURN_IF_ERROR(rest.run_in_place(gpu, y));
  return has_run;
}

absl::Status convolve_thin(Call& call, const Tensor& weight, const Tensor& y) {
  Axes sizes = three_axes(y.sizes().subspan(2), 1);
  const int64_t rows = call.is_tailored() && sizes[1] >= kRowsOfThread ? kRowsOfThread : 1;
  sizes[1] = divide_up(sizes[1], rows);
  return call.define("ROWS", rows)
      .define("HAS_FEW_TAPS",
              call.is_tailored() && product(weight.sizes().subspan(2)) <= kMostUnrolledTaps)
      .divisors("thread_sizes", sizes)
      .run_threads(y.size(0) * y.size(1) * product(sizes));
}

}  // namespace

bool suits_library(const prim::Convolution& convolution, Ints weight_sizes) {
  const int64_t outputs =
      convolution.transposed ? weight_sizes[1] : weight_sizes[0] / convolution.groups;
  const int64_t weights = product(weight_sizes);
  return weights > 0 && (outputs >= kLeastSide ||
                         (convolution.groups == 1 && weights / outputs >= kLeastTermsForLibrary));
}

absl::Status run_convolution(Gpu& gpu, const Launch& launch, Epilogue epilogue) {
  const prim::Convolution& convolution = *launch.as<prim::Convolution>();
  const Tensor& x = launch.inputs[0];
  const Tensor& weight = launch.inputs[1];
  const Tensor& bias = launch.inputs[2];
  const Tensor& y = launch.outputs[0];
  const size_t axes = x.dim() - 2;
  const bool transposed = convolution.transposed;
  const int64_t inputs = x.numel() == 0 ? 0 : x.size(1) / convolution.groups;
  const int64_t outputs = y.size(1) / convolution.groups;
  const int64_t terms = inputs * product(weight.sizes().subspan(2));
  Axes dilation = three_axes({convolution.dilation, axes}, 1);
  for (int64_t& step : dilation) step *= transposed ? -1 : 1;

  const bool is_thin = outputs < kLeastSide || terms == 0;
  if (suits_library(convolution, weight.sizes())) {
    SCONCE_ASSIGN_OR_RETURN(const bool has_run, convolve_in_library(gpu, launch, epilogue));
    if (has_run) return absl::OkStatus();
  }
  Call call(gpu, is_thin ? "thin_convolution" : "convolution", y.dtype(), work_of(y, terms));
  call.tensor("weight", weight)
      .index("weight_group", weight.size(0) / convolution.groups * weight.stride(0))
      .index("weight_out", weight.stride(transposed ? 1 : 0))
      .index("weight_in", weight.stride(transposed ? 0 : 1))
      .choices("TAPS", three_axes(weight.sizes().subspan(2), 1))
      .indices("tap_steps", three_axes(weight.strides().subspan(2), 0))
      .tensor("bias", bias)
      .has("bias", bias)
      .index("bias_step", bias.defined() ? bias.stride(0) : 0)
      .choices("STRIDE", three_axes({convolution.stride, axes}, 1))
      .choices("PADDING", three_axes({convolution.padding, axes}, 0))
      .choices("DILATION", dilation)
      .choice("TRANSPOSED", transposed)
      .index("inputs", inputs)
      .choice("HAS_ONE_INPUT", inputs == 1)
      .divisor("outputs", outputs);
  pass_images(call, x, y);
  epilogue.pass(call);
  if (is_thin) return convolve_thin(call, weight, y);
  return run_tiles(gpu, call, y.dtype(), convolution.groups, outputs, y.numel() / y.size(1), terms);
}

}  // namespace sconce::gpu
