#include "sconce/devices/prim/normalize.h"

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/dispatch.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/prim/view.h"

namespace sconce::prim {
namespace {

enum Input : uint8_t { kX, kWeight, kBias, kMean, kVariance, kInputCount };

absl::Status check_floating(const Tensor& x) {
  SCONCE_REQUIRE(is_floating(x.dtype()) && has_arithmetic(x.dtype()),
                 "it needs a real floating tensor, not ", x.dtype(), "; convert it first");
  return absl::OkStatus();
}

absl::Status make_contiguous(Context& context, Tensor& x, MemoryFormat format) {
  if (is_contiguous_as(x, format)) return absl::OkStatus();
  SCONCE_ASSIGN_OR_RETURN(x, clone(context, x, format));
  return absl::OkStatus();
}

MemoryFormat format_of_channels(const Tensor& x) {
  if (x.is_contiguous() || !prefers_channels_last(x)) return MemoryFormat::kContiguous;
  return x.dim() == 4 ? MemoryFormat::kChannelsLast : MemoryFormat::kChannelsLast3d;
}

// Checks the inputs, of which all but the first have `count` elements, and brings them to the form
// that Normalize takes. Returns room for y.
absl::StatusOr<Tensor> prepare(Context& context, absl::Span<Tensor> inputs, int64_t count,
                               MemoryFormat format) {
  constexpr const char* kNames[] = {"input", "weight", "bias", "mean", "variance"};
  Tensor& x = inputs[kX];
  SCONCE_RETURN_IF_ERROR(check_floating(x));
  const DType dtype = compute_dtype(x.dtype());
  for (size_t i = kWeight; i < inputs.size(); ++i) {
    Tensor& input = inputs[i];
    if (!input.defined()) continue;
    SCONCE_REQUIRE(input.numel() == count, "the ", kNames[i], " has ", input.numel(),
                   " elements, but an input of shape ", x.sizes(), " needs ", count);
    if (input.dtype() != dtype) {
      SCONCE_REQUIRE(input.dtype() == x.dtype(), "the input is ", x.dtype(), " but the ", kNames[i],
                     " is ", input.dtype(), "; convert one to match the other");
      SCONCE_ASSIGN_OR_RETURN(input, to_dtype(context, input, dtype));
    }
    SCONCE_RETURN_IF_ERROR(make_contiguous(context, input, MemoryFormat::kContiguous));
  }
  SCONCE_RETURN_IF_ERROR(make_contiguous(context, x, format));
  return empty_like(context, x, x.dtype(), x.device(), format);
}

}  // namespace

absl::Status check_has_channels(const Tensor& x) {
  SCONCE_REQUIRE(x.dim() >= 2, "the input must be [batch, channels, ...], but its shape is ",
                 x.sizes());
  return absl::OkStatus();
}

absl::StatusOr<Normalized> normalize(Context& context, const Normalize& parameters, const Tensor& x,
                                     const Affine& affine, bool wants_statistics) {
  const bool by_groups = parameters.kind == Normalize::kGroups;
  if (by_groups) SCONCE_RETURN_IF_ERROR(check_has_channels(x));
  const int64_t size = parameters.size;
  const int64_t whole = by_groups ? x.size(1) : x.numel();
  SCONCE_REQUIRE(parameters.kind != Normalize::kChannels &&
                     (size > 0 ? whole % size == 0 : size == 0 && whole == 0),
                 "the shape ", x.sizes(), " does not divide into sets of ", size);

  Tensor inputs[kInputCount] = {x, affine.weight, affine.bias};
  Tensor outputs[3];
  SCONCE_ASSIGN_OR_RETURN(outputs[0],
                          prepare(context, inputs, by_groups ? whole : size,
                                  by_groups ? format_of_channels(x) : MemoryFormat::kContiguous));
  const int64_t sets = size == 0 ? 0 : whole / size * (by_groups ? x.size(0) : 1);
  for (int i = 1; wants_statistics && i < 3; ++i) {
    SCONCE_ASSIGN_OR_RETURN(outputs[i],
                            empty(context, {sets}, compute_dtype(x.dtype()), x.device()));
    if (x.numel() == 0) SCONCE_RETURN_IF_ERROR(fill(context, outputs[i], 0));
  }
  if (x.numel() > 0) SCONCE_RETURN_IF_ERROR(launch(context, parameters, inputs, outputs));
  return Normalized{std::move(outputs[0]), std::move(outputs[1]), std::move(outputs[2])};
}

absl::StatusOr<Tensor> normalize_channels(Context& context, const Tensor& x, const Tensor& mean,
                                          const Tensor& variance, const Affine& affine,
                                          double epsilon) {
  SCONCE_RETURN_IF_ERROR(check_has_channels(x));
  SCONCE_REQUIRE(mean.defined() && variance.defined(),
                 "outside training it needs both a running mean and a running variance");
  Tensor inputs[kInputCount] = {x, affine.weight, affine.bias, mean, variance};
  SCONCE_ASSIGN_OR_RETURN(Tensor y, prepare(context, inputs, x.size(1), format_of_channels(x)));
  SCONCE_RETURN_IF_ERROR(
      launch(context, Normalize{Normalize::kChannels, 1, epsilon}, inputs, {&y, 1}));
  return y;
}

absl::StatusOr<Tensor> softmax(Context& context, const Tensor& x, int64_t dim, Softmax::Form form) {
  SCONCE_RETURN_IF_ERROR(check_floating(x));
  SCONCE_ASSIGN_OR_RETURN(dim, wrap_dim(dim, x.dim()));
  SCONCE_ASSIGN_OR_RETURN(const Tensor input,
                          x.dim() == 0 ? unsqueeze(context, x, 0) : contiguous(context, x));
  SCONCE_ASSIGN_OR_RETURN(Tensor y, empty(context, input.sizes(), x.dtype(), x.device()));
  SCONCE_RETURN_IF_ERROR(launch(context, Softmax{form, dim}, {&input, 1}, {&y, 1}));
  if (x.dim() == 0) return view(context, y, {});
  return y;
}

}  // namespace sconce::prim
