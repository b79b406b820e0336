// Batch, instance, group, layer, root-mean-square and weight normalization.
#include <algorithm>
#include <limits>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/normalize.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/prim/reduce.h"
#include "sconce/devices/prim/view.h"
#include "sconce/devices/tensors/tracking.h"
#include "sconce/runtime/ops/normalization/tables.h"

namespace sconce::ops {
namespace {

using prim::Affine;
using prim::Normalize;

// The result, the mean and the inverse of the standard deviation.
using WithStatistics = std::array<Tensor, 3>;

Tensor or_undefined(OptionalTensor x) { return x.value_or(Tensor()); }
Affine affine_of(OptionalTensor weight, OptionalTensor bias) {
  return {or_undefined(weight), or_undefined(bias)};
}

// Statistics are reported in the parameters' dtype, which for 16-bit inputs may be float32.
absl::StatusOr<WithStatistics> report(Context& context, const prim::Normalized& normalized,
                                      const Affine& affine, Ints sizes) {
  WithStatistics results = {normalized.values, normalized.mean, normalized.inverse_deviation};
  const Tensor& parameter = affine.weight.defined() ? affine.weight : affine.bias;
  const DType dtype = (parameter.defined() ? parameter : normalized.values).dtype();
  for (Tensor& statistic : absl::MakeSpan(results).subspan(1)) {
    SCONCE_ASSIGN_OR_RETURN(statistic, prim::to_dtype(context, statistic, dtype));
    SCONCE_ASSIGN_OR_RETURN(statistic, prim::view(context, statistic, sizes));
  }
  return results;
}

Shape dims_except(const Tensor& x, Ints kept) {
  Shape dims;
  for (int64_t d = 0; d < x.dim(); ++d) {
    if (std::find(kept.begin(), kept.end(), d) == kept.end()) dims.push_back(d);
  }
  return dims;
}

struct RunningStatistics {
  OptionalTensor mean;
  OptionalTensor variance;
  double momentum;
};

// `batch` has one value for each channel, and its variance is the biased one of `count` elements.
absl::Status update(Context& context, const RunningStatistics& running, const prim::Moments& batch,
                    int64_t count) {
  const auto blend = [&](OptionalTensor average, const Expr& latest) -> absl::Status {
    if (!average) return absl::OkStatus();
    SCONCE_REQUIRE(average->sizes() == batch.mean.sizes(), "a running statistic has shape ",
                   average->sizes(), ", but the input needs ", batch.mean.sizes());
    return prim::evaluate_into(
        context, latest * running.momentum + Expr(*average) * (1 - running.momentum), *average);
  };
  const auto n = static_cast<double>(count);
  SCONCE_RETURN_IF_ERROR(blend(running.mean, detached(batch.mean)));
  return blend(running.variance, Expr(detached(batch.variance)) * n / (n - 1));
}

absl::StatusOr<prim::Moments> moments_except(Context& context, const Tensor& x, Ints kept) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor wide, prim::to_dtype(context, x, compute_dtype(x.dtype())));
  return prim::moments(context, wide, dims_except(x, kept), 0, false);
}

struct Trained {
  Tensor values;
  prim::Moments batch;
};

absl::StatusOr<Trained> train_batch_norm(Context& context, const Tensor& x, const Affine& affine,
                                         const RunningStatistics& running, double eps) {
  SCONCE_RETURN_IF_ERROR(prim::check_has_channels(x));
  Trained trained;
  SCONCE_ASSIGN_OR_RETURN(trained.batch, moments_except(context, x, {1}));
  SCONCE_ASSIGN_OR_RETURN(trained.values,
                          prim::normalize_channels(context, x, trained.batch.mean,
                                                   trained.batch.variance, affine, eps));
  if (x.numel() > 0) {
    SCONCE_RETURN_IF_ERROR(update(context, running, trained.batch, x.numel() / x.size(1)));
  }
  return trained;
}

absl::StatusOr<Tensor> batch_norm(Context& context, const Tensor& x, OptionalTensor weight,
                                  OptionalTensor bias, OptionalTensor mean, OptionalTensor variance,
                                  bool training, double momentum, double eps) {
  if (x.numel() == 0) return prim::clone(context, x);
  const Affine affine = affine_of(weight, bias);
  if (!training) {
    return prim::normalize_channels(context, x, or_undefined(mean), or_undefined(variance), affine,
                                    eps);
  }
  SCONCE_ASSIGN_OR_RETURN(Trained trained,
                          train_batch_norm(context, x, affine, {mean, variance, momentum}, eps));
  return std::move(trained.values);
}

absl::StatusOr<WithStatistics> native_batch_norm(Context& context, const Tensor& x,
                                                 OptionalTensor weight, OptionalTensor bias,
                                                 OptionalTensor mean, OptionalTensor variance,
                                                 bool training, double momentum, double eps) {
  const Affine affine = affine_of(weight, bias);
  if (!training) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor values, batch_norm(context, x, weight, bias, mean,
                                                            variance, false, momentum, eps));
    SCONCE_ASSIGN_OR_RETURN(const Tensor none, prim::empty(context, {0}, x.dtype(), x.device()));
    return report(context, {values, none, none}, affine, {0});
  }
  SCONCE_ASSIGN_OR_RETURN(const Trained trained,
                          train_batch_norm(context, x, affine, {mean, variance, momentum}, eps));
  const Expr spread = Expr(trained.batch.variance) + eps;
  SCONCE_ASSIGN_OR_RETURN(const Tensor inverse,
                          prim::evaluate(context, where(equal(spread, 0), 0, rsqrt(spread))));
  return report(context, {trained.values, trained.batch.mean, inverse}, affine, {x.size(1)});
}

absl::StatusOr<WithStatistics> batch_norm_without_statistics(Context& context, const Tensor& x,
                                                             OptionalTensor weight,
                                                             OptionalTensor bias, bool training,
                                                             double momentum, double eps) {
  return native_batch_norm(context, x, weight, bias, {}, {}, training, momentum, eps);
}

absl::StatusOr<WithStatistics> batch_norm_no_training(Context& context, const Tensor& x,
                                                      OptionalTensor weight, OptionalTensor bias,
                                                      OptionalTensor mean, OptionalTensor variance,
                                                      double momentum, double eps) {
  return native_batch_norm(context, x, weight, bias, mean, variance, false, momentum, eps);
}

// The fourth result is working memory for cuDNN's backward pass, and empty everywhere else.
template <bool kTraining>
absl::StatusOr<std::array<Tensor, 4>> batch_norm_with_reserve(
    Context& context, const Tensor& x, OptionalTensor weight, OptionalTensor bias,
    OptionalTensor mean, OptionalTensor variance, double momentum, double eps) {
  SCONCE_ASSIGN_OR_RETURN(
      const WithStatistics results,
      native_batch_norm(context, x, weight, bias, mean, variance, kTraining, momentum, eps));
  SCONCE_ASSIGN_OR_RETURN(const Tensor reserve,
                          prim::empty(context, {0}, DType::kUInt8, x.device()));
  return std::array{results[0], results[1], results[2], reserve};
}

absl::StatusOr<Tensor> normalize_only(Context& context, const Normalize& parameters,
                                      const Tensor& x, const Affine& affine) {
  SCONCE_ASSIGN_OR_RETURN(prim::Normalized normalized,
                          prim::normalize(context, parameters, x, affine));
  return std::move(normalized.values);
}

absl::Status update_from_instances(Context& context, const Tensor& x,
                                   const RunningStatistics& running) {
  SCONCE_REQUIRE(x.dim() > 2, "running statistics need an input with spatial dimensions, not ",
                 x.sizes());
  SCONCE_ASSIGN_OR_RETURN(prim::Moments moments, moments_except(context, x, {0, 1}));
  for (Tensor* each : {&moments.mean, &moments.variance}) {
    SCONCE_ASSIGN_OR_RETURN(*each, prim::reduce(context, prim::Reduce::kMean, *each, {0}));
  }
  return update(context, running, moments, product(x.sizes().subspan(2)));
}

absl::StatusOr<Tensor> instance_norm(Context& context, const Tensor& input, OptionalTensor weight,
                                     OptionalTensor bias, OptionalTensor mean,
                                     OptionalTensor variance, bool use_input_stats, double momentum,
                                     double eps) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor x, prim::contiguous(context, input));
  if (!use_input_stats) {
    return batch_norm(context, x, weight, bias, mean, variance, false, momentum, eps);
  }
  if ((mean || variance) && x.numel() > 0) {
    SCONCE_RETURN_IF_ERROR(update_from_instances(context, x, {mean, variance, momentum}));
  }
  return normalize_only(context, {Normalize::kGroups, 1, eps}, x, affine_of(weight, bias));
}

absl::StatusOr<Normalize> by_groups(const Tensor& x, int64_t groups, double eps) {
  SCONCE_RETURN_IF_ERROR(prim::check_has_channels(x));
  SCONCE_REQUIRE(groups > 0 && x.size(1) % groups == 0, "the input's ", x.size(1),
                 " channels do not divide into ", groups, " groups");
  return Normalize{Normalize::kGroups, x.size(1) / groups, eps};
}

absl::StatusOr<Tensor> group_norm(Context& context, const Tensor& x, int64_t groups,
                                  OptionalTensor weight, OptionalTensor bias, double eps) {
  SCONCE_ASSIGN_OR_RETURN(const Normalize parameters, by_groups(x, groups, eps));
  return normalize_only(context, parameters, x, affine_of(weight, bias));
}

absl::StatusOr<WithStatistics> native_group_norm(Context& context, const Tensor& x,
                                                 OptionalTensor weight, OptionalTensor bias,
                                                 int64_t batch, int64_t channels, int64_t plane,
                                                 int64_t groups, double eps) {
  SCONCE_ASSIGN_OR_RETURN(const Normalize parameters, by_groups(x, groups, eps));
  SCONCE_REQUIRE(
      batch == x.size(0) && channels == x.size(1) && plane == product(x.sizes().subspan(2)),
      "N, C and HxW do not describe the input's shape ", x.sizes());
  const Affine affine = affine_of(weight, bias);
  SCONCE_ASSIGN_OR_RETURN(const prim::Normalized normalized,
                          prim::normalize(context, parameters, x, affine, true));
  return report(context, normalized, affine, {batch, groups});
}

absl::StatusOr<Normalize> by_rows(Normalize::Kind kind, const Tensor& x, Ints shape,
                                  const Affine& affine, double eps) {
  SCONCE_REQUIRE(
      !shape.empty() && shape.size() <= x.sizes().size() && x.sizes().last(shape.size()) == shape,
      "normalized_shape is ", shape, ", but the input's shape ", x.sizes(),
      " does not end that way");
  for (const Tensor* parameter : {&affine.weight, &affine.bias}) {
    SCONCE_REQUIRE(!parameter->defined() || parameter->sizes() == shape,
                   "the weight and the bias must have normalized_shape, ", shape, ", not ",
                   parameter->sizes());
  }
  return Normalize{kind, product(shape), eps};
}

absl::StatusOr<Tensor> layer_norm(Context& context, const Tensor& x, Ints shape,
                                  OptionalTensor weight, OptionalTensor bias, double eps) {
  const Affine affine = affine_of(weight, bias);
  SCONCE_ASSIGN_OR_RETURN(const Normalize parameters,
                          by_rows(Normalize::kRows, x, shape, affine, eps));
  return normalize_only(context, parameters, x, affine);
}

absl::StatusOr<WithStatistics> normalize_rows(Context& context, Normalize::Kind kind,
                                              const Tensor& x, Ints shape, const Affine& affine,
                                              double eps) {
  SCONCE_ASSIGN_OR_RETURN(const Normalize parameters, by_rows(kind, x, shape, affine, eps));
  SCONCE_ASSIGN_OR_RETURN(prim::Normalized normalized,
                          prim::normalize(context, parameters, x, affine, true));
  Shape sizes = to_shape(x.sizes());
  std::fill(sizes.end() - shape.size(), sizes.end(), 1);
  if (parameters.size == 0) {
    SCONCE_ASSIGN_OR_RETURN(normalized.mean, prim::full(context, sizes, 0, x.dtype(), x.device()));
    SCONCE_ASSIGN_OR_RETURN(normalized.inverse_deviation,
                            prim::full(context, sizes, std::numeric_limits<double>::quiet_NaN(),
                                       x.dtype(), x.device()));
  }
  return report(context, normalized, affine, sizes);
}

absl::StatusOr<WithStatistics> native_layer_norm(Context& context, const Tensor& x, Ints shape,
                                                 OptionalTensor weight, OptionalTensor bias,
                                                 double eps) {
  return normalize_rows(context, Normalize::kRows, x, shape, affine_of(weight, bias), eps);
}

double rms_epsilon(const Tensor& x, const std::optional<double>& eps) {
  return eps.value_or(x.dtype() == DType::kFloat64 ? std::numeric_limits<double>::epsilon()
                                                   : std::numeric_limits<float>::epsilon());
}

// Unlike the other layers, this one takes a weight of any dtype.
absl::StatusOr<Affine> rms_affine(Context& context, const Tensor& x, OptionalTensor weight) {
  SCONCE_ASSIGN_OR_RETURN(Tensor wide,
                          prim::to_dtype(context, or_undefined(weight), compute_dtype(x.dtype())));
  return Affine{std::move(wide)};
}

absl::StatusOr<Tensor> rms_norm(Context& context, const Tensor& x, Ints shape,
                                OptionalTensor weight, const std::optional<double>& eps) {
  SCONCE_ASSIGN_OR_RETURN(const Affine affine, rms_affine(context, x, weight));
  SCONCE_ASSIGN_OR_RETURN(const Normalize parameters, by_rows(Normalize::kRootMeanSquare, x, shape,
                                                              affine, rms_epsilon(x, eps)));
  return normalize_only(context, parameters, x, affine);
}

absl::StatusOr<std::array<Tensor, 2>> fused_rms_norm(Context& context, const Tensor& x, Ints shape,
                                                     OptionalTensor weight,
                                                     const std::optional<double>& eps) {
  SCONCE_ASSIGN_OR_RETURN(const Affine affine, rms_affine(context, x, weight));
  SCONCE_ASSIGN_OR_RETURN(
      const WithStatistics results,
      normalize_rows(context, Normalize::kRootMeanSquare, x, shape, affine, rms_epsilon(x, eps)));
  return std::array{results[0], results[2]};
}

// Here a `dim` of -1 excepts none.
absl::StatusOr<Tensor> norm_except_dim(Context& context, const Tensor& v, int64_t power,
                                       int64_t dim) {
  const auto p = static_cast<double>(power);
  if (dim == -1) return prim::vector_norm(context, v, p);
  SCONCE_ASSIGN_OR_RETURN(dim, wrap_dim(dim, v.dim()));
  if (v.dim() > 1) return prim::vector_norm(context, v, p, dims_except(v, {dim}), true);
  SCONCE_ASSIGN_OR_RETURN(const Tensor column, prim::unsqueeze(context, v, -1));
  return prim::vector_norm(context, column, p, {-1});
}

absl::StatusOr<std::array<Tensor, 2>> weight_and_norm(Context& context, const Tensor& v,
                                                      const Tensor& g, int64_t dim) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor norm, norm_except_dim(context, v, 2, dim));
  SCONCE_ASSIGN_OR_RETURN(const Tensor scale, prim::evaluate(context, Expr(g) / norm));
  SCONCE_ASSIGN_OR_RETURN(const Tensor weight, prim::evaluate(context, Expr(v) * scale));
  return std::array{weight, norm};
}

absl::StatusOr<Tensor> weight_norm(Context& context, const Tensor& v, const Tensor& g,
                                   int64_t dim) {
  SCONCE_ASSIGN_OR_RETURN(const auto results, weight_and_norm(context, v, g, dim));
  return results[0];
}

constexpr OpDef kOps[] = {
    define_op<batch_norm>(
        "aten::batch_norm(Tensor input, Tensor? weight, Tensor? bias, Tensor? running_mean, "
        "Tensor? running_var, bool training, float momentum, float eps, bool cudnn_enabled) -> "
        "Tensor"),
    define_op<native_batch_norm>(
        "aten::native_batch_norm(Tensor input, Tensor? weight, Tensor? bias, Tensor? running_mean, "
        "Tensor? running_var, bool training, float momentum, float eps) -> (Tensor, Tensor, "
        "Tensor)"),
    define_op<native_batch_norm>(
        "aten::_native_batch_norm_legit(Tensor input, Tensor? weight, Tensor? bias, Tensor(a!) "
        "running_mean, Tensor(b!) running_var, bool training, float momentum, float eps) -> "
        "(Tensor, Tensor, Tensor)"),
    define_op<batch_norm_without_statistics>(
        "aten::_native_batch_norm_legit.no_stats(Tensor input, Tensor? weight, Tensor? bias, bool "
        "training, float momentum, float eps) -> (Tensor, Tensor, Tensor)"),
    define_op<batch_norm_no_training>(
        "aten::_native_batch_norm_legit_no_training(Tensor input, Tensor? weight, Tensor? bias, "
        "Tensor running_mean, Tensor running_var, float momentum, float eps) -> (Tensor, Tensor, "
        "Tensor)"),
    define_op<batch_norm_with_reserve<true>>(
        "aten::_batch_norm_with_update(Tensor input, Tensor? weight, Tensor? bias, Tensor(a!) "
        "running_mean, Tensor(b!) running_var, float momentum, float eps) -> (Tensor, Tensor, "
        "Tensor, Tensor)"),
    define_op<batch_norm_with_reserve<false>>(
        "aten::_batch_norm_no_update(Tensor input, Tensor? weight, Tensor? bias, Tensor? "
        "running_mean, Tensor? running_var, float momentum, float eps) -> (Tensor, Tensor, Tensor, "
        "Tensor)"),
    define_op<instance_norm>(
        "aten::instance_norm(Tensor input, Tensor? weight, Tensor? bias, Tensor? running_mean, "
        "Tensor? running_var, bool use_input_stats, float momentum, float eps, bool cudnn_enabled) "
        "-> Tensor"),
    define_op<group_norm>(
        "aten::group_norm(Tensor input, int num_groups, Tensor? weight=None, Tensor? bias=None, "
        "float eps=1e-05, bool cudnn_enabled=True) -> Tensor"),
    define_op<native_group_norm>("aten::native_group_norm(Tensor input, Tensor? weight, Tensor? "
                                 "bias, int N, int C, int HxW, "
                                 "int group, float eps) -> (Tensor, Tensor, Tensor)"),
    define_op<layer_norm>(
        "aten::layer_norm(Tensor input, int[] normalized_shape, Tensor? weight=None, Tensor? "
        "bias=None, float eps=1e-05, bool cudnn_enable=True) -> Tensor"),
    define_op<native_layer_norm>(
        "aten::native_layer_norm(Tensor input, int[] normalized_shape, Tensor? weight, Tensor? "
        "bias, float eps) -> (Tensor, Tensor, Tensor)"),
    define_op<rms_norm>("aten::rms_norm(Tensor input, int[] normalized_shape, Tensor? weight=None, "
                        "float? eps=None) -> Tensor"),
    define_op<fused_rms_norm>("aten::_fused_rms_norm(Tensor input, int[] normalized_shape, Tensor? "
                              "weight, float? eps) -> (Tensor, Tensor)"),
    define_op<norm_except_dim>("aten::norm_except_dim(Tensor v, int pow=2, int dim=0) -> Tensor"),
    define_op<weight_norm>("aten::_weight_norm(Tensor v, Tensor g, int dim=0) -> Tensor"),
    define_op<weight_and_norm>(
        "aten::_weight_norm_interface(Tensor v, Tensor g, int dim=0) -> (Tensor, Tensor)"),
};

}  // namespace

OpDefs norm_layer_ops() { return kOps; }

}  // namespace sconce::ops
