// What models that are prepared for quantization-aware training run: rounding floats as
// quantization would, and observing their range.
#include <algorithm>
#include <cmath>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/dispatch.h"
#include "sconce/devices/prim/host_routine.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/prim/reduce.h"
#include "sconce/devices/prim/view.h"
#include "sconce/devices/tensors/tracking.h"
#include "sconce/runtime/ops/quantized/quantization.h"
#include "sconce/runtime/ops/quantized/tables.h"

namespace sconce::ops {
namespace {

// The rounded values, and where they were not clamped.
using Rounded = std::pair<Expr, Expr>;

struct Grid {
  Expr scale;
  Expr zero_point;
  IntegerRange range;
  Expr is_enabled = true;
};

absl::StatusOr<Rounded> round_to_grid(const Tensor& x, const Grid& grid) {
  const auto [lowest, highest] = grid.range;
  SCONCE_REQUIRE(is_floating(x.dtype()), "expected a floating tensor, but found ", x);
  SCONCE_REQUIRE(lowest <= highest, "quant_min ", lowest, " is above quant_max ", highest);
  const Expr integers = round(round(x * (1 / grid.scale)) + grid.zero_point);
  const Expr clamped = clamp(integers, lowest, highest);
  Expr rounded = (clamped - grid.zero_point) * grid.scale;
  // Gradients pass straight through the rounding.
  if (is_tracked(x)) rounded = rounded + where(equal(integers, clamped), Expr(x) - detached(x), 0);
  const Expr values = where(grid.is_enabled, rounded, x);
  const Expr is_inside = logical_or(equal(integers, clamped), logical_not(grid.is_enabled));
  const DType dtype = compute_dtype(x.dtype());
  return Rounded(values.computed_in(dtype).to(x.dtype()), is_inside.computed_in(dtype));
}

// Gives the values of an operator that also has a mask.
template <auto kRound>
struct ValuesOf;
template <typename... A, absl::StatusOr<Rounded> (*kRound)(A...)>
struct ValuesOf<kRound> {
  static absl::StatusOr<Expr> run(A... arguments) {
    SCONCE_ASSIGN_OR_RETURN(const Rounded rounded, kRound(arguments...));
    return rounded.first;
  }
};

absl::StatusOr<Tensor> as_number(Context& context, const Tensor& x) {
  SCONCE_REQUIRE(x.numel() == 1, "expected a tensor with one element, but found ", x);
  return prim::view(context, x, {});
}

absl::StatusOr<Rounded> per_tensor(const Tensor& x, double scale, int64_t zero_point,
                                   int64_t lowest, int64_t highest) {
  SCONCE_REQUIRE(zero_point >= lowest && zero_point <= highest, "the zero point ", zero_point,
                 " must be from quant_min ", lowest, " to quant_max ", highest);
  return round_to_grid(x, {scale, zero_point, {lowest, highest}});
}

// For the whole tensor unless there is an `axis`.
absl::StatusOr<Grid> grid_of(Context& context, const Tensor& x, const Tensor& scales,
                             const Tensor& zero_points, std::optional<int64_t> axis,
                             IntegerRange range) {
  const auto spread = [&](const Tensor& part) {
    return axis ? along_axis(context, part, x, *axis) : as_number(context, part);
  };
  SCONCE_ASSIGN_OR_RETURN(const Tensor scale, spread(scales));
  SCONCE_ASSIGN_OR_RETURN(const Tensor zero_point, spread(zero_points));
  return Grid{scale, zero_point, range};
}

absl::StatusOr<Rounded> switchable(Context& context, const Tensor& x, const Tensor& scale,
                                   const Tensor& zero_point, const Tensor& is_enabled,
                                   int64_t lowest, int64_t highest) {
  SCONCE_ASSIGN_OR_RETURN(Grid grid, grid_of(context, x, scale, zero_point, {}, {lowest, highest}));
  SCONCE_ASSIGN_OR_RETURN(grid.is_enabled, as_number(context, is_enabled));
  return round_to_grid(x, grid);
}

// A zero point that was learned is first rounded and clamped.
template <bool kIsLearned>
absl::StatusOr<Rounded> by_tensors(Context& context, const Tensor& x, const Tensor& scales,
                                   const Tensor& zero_points, const std::optional<int64_t>& axis,
                                   int64_t lowest, int64_t highest) {
  SCONCE_ASSIGN_OR_RETURN(Grid grid,
                          grid_of(context, x, scales, zero_points, axis, {lowest, highest}));
  if (kIsLearned) grid.zero_point = clamp(round(grid.zero_point), lowest, highest);
  return round_to_grid(x, grid);
}

template <bool kIsLearned>
absl::StatusOr<Expr> per_tensor_by_tensors(Context& context, const Tensor& x, const Tensor& scale,
                                           const Tensor& zero_point, int64_t lowest,
                                           int64_t highest) {
  return ValuesOf<by_tensors<kIsLearned>>::run(context, x, scale, zero_point, {}, lowest, highest);
}

// The inputs are the minima and the maxima seen so far. The outputs are the scales and the zero
// points, and the ints are the lowest and the highest integer and whether to be symmetric.
absl::Status choose_grids(Context& context, const Launch& launch) {
  const int64_t* arguments = launch.as<prim::HostRoutine>()->ints;
  const int64_t lowest = arguments[0];
  const int64_t highest = arguments[1];
  const int64_t half = (highest - lowest) / 2;
  for (int64_t i = 0; i < launch.outputs[0].numel(); ++i) {
    const float min = launch.inputs[0].data<float>()[i];
    const float max = launch.inputs[1].data<float>()[i];
    Quantization chosen;
    if (arguments[2] != 0 && min < 0 && max > 0) {
      const double step =
          std::max(-min / static_cast<float>(half + 1), max / static_cast<float>(half));
      chosen = prim::choose_quantization(static_cast<float>(-step * (half + 1)),
                                         static_cast<float>(step * half), lowest, highest);
    } else {
      chosen = prim::choose_quantization(min, max, lowest, highest);
    }
    launch.outputs[0].data<float>()[i] = static_cast<float>(chosen.scale);
    launch.outputs[1].data<int64_t>()[i] = chosen.zero_point;
  }
  return absl::OkStatus();
}

// The state of a fused observer, with an element for each channel.
struct Observed {
  Tensor min;
  Tensor max;
  Tensor scale;
  Tensor zero_point;
};

// An observer learns the number of channels from its first input.
absl::Status size_for(Context& context, const Observed& state, int64_t channels) {
  if (state.min.numel() > 0) return absl::OkStatus();
  for (const auto& [x, value] : {std::pair<Tensor, double>(state.min, INFINITY),
                                 {state.max, -INFINITY},
                                 {state.scale, 1},
                                 {state.zero_point, 0}}) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor sized,
                            prim::full(context, {channels}, value, x.dtype(), x.device()));
    rebind(x, sized);
  }
  return absl::OkStatus();
}

absl::Status update_where(Context& context, const Tensor& x, const Tensor& is_on,
                          const Expr& value) {
  return prim::evaluate_into(context,
                             where(is_on, value, x).computed_in(DType::kFloat64).to(x.dtype()), x);
}

absl::Status observe(Context& context, const Tensor& rows, const Tensor& is_on,
                     const Observed& state, double weight) {
  for (const auto& [running, op] :
       {std::pair(state.min, prim::Reduce::kMin), std::pair(state.max, prim::Reduce::kMax)}) {
    SCONCE_ASSIGN_OR_RETURN(Tensor seen, prim::reduce(context, op, rows, {1}));
    SCONCE_ASSIGN_OR_RETURN(seen, prim::view(context, seen, running.sizes()));
    const Expr average = running + weight * (Expr(seen) - running);
    SCONCE_RETURN_IF_ERROR(
        update_where(context, running, is_on, where(isinf(Expr(running)), seen, average)));
  }
  return absl::OkStatus();
}

absl::Status update_grids(Context& context, const Tensor& is_on, const Observed& state,
                          IntegerRange range, bool is_symmetric) {
  SCONCE_REQUIRE(
      range.lowest < range.highest && range.lowest >= INT32_MIN && range.highest <= INT32_MAX,
      "quant_min ", range.lowest, " and quant_max ", range.highest, " are no range of int32");
  const Ints sizes = state.scale.sizes();
  Tensor ends[] = {state.min, state.max};
  for (Tensor& end : ends) {
    SCONCE_ASSIGN_OR_RETURN(end, prim::to_dtype(context, end, DType::kFloat32));
    SCONCE_ASSIGN_OR_RETURN(end, prim::reshape(context, end, sizes));
    SCONCE_ASSIGN_OR_RETURN(end, prim::contiguous(context, end));
  }
  SCONCE_ASSIGN_OR_RETURN(const Tensor scale,
                          prim::empty(context, sizes, DType::kFloat32, ends[0].device()));
  SCONCE_ASSIGN_OR_RETURN(const Tensor zero_point,
                          prim::empty(context, sizes, DType::kInt64, scale.device()));
  const prim::HostRoutine routine = {
      "choose_qparams", choose_grids, {range.lowest, range.highest, is_symmetric ? 1 : 0}};
  SCONCE_RETURN_IF_ERROR(prim::launch(context, routine, ends, {scale, zero_point}));
  SCONCE_RETURN_IF_ERROR(update_where(context, state.scale, is_on, scale));
  return update_where(context, state.zero_point, is_on, zero_point);
}

absl::StatusOr<Rounded> observe_and_round(Context& context, const Tensor& x, const Tensor& observes,
                                          const Tensor& rounds, const Tensor& min,
                                          const Tensor& max, const Tensor& scale,
                                          const Tensor& zero_point, double weight, int64_t lowest,
                                          int64_t highest, int64_t axis, bool is_per_channel,
                                          bool is_symmetric) {
  const Observed state = {min, max, scale, zero_point};
  Tensor rows = x;
  if (is_per_channel) {
    SCONCE_ASSIGN_OR_RETURN(rows, prim::move_dim(context, x, axis, 0));
    SCONCE_REQUIRE(rows.dim() > 0, "a 0-dimensional tensor has no channels");
    SCONCE_RETURN_IF_ERROR(size_for(context, state, rows.size(0)));
  }
  SCONCE_ASSIGN_OR_RETURN(rows,
                          prim::reshape(context, rows, {is_per_channel ? rows.size(0) : 1, -1}));
  SCONCE_ASSIGN_OR_RETURN(const Tensor is_observing, as_number(context, observes));
  SCONCE_ASSIGN_OR_RETURN(const Tensor is_rounding, as_number(context, rounds));
  SCONCE_RETURN_IF_ERROR(observe(context, rows, is_observing, state, weight));
  SCONCE_RETURN_IF_ERROR(
      update_grids(context, is_rounding, state, {lowest, highest}, is_symmetric));
  SCONCE_ASSIGN_OR_RETURN(
      Grid grid, grid_of(context, x, scale, zero_point,
                         is_per_channel ? std::optional(axis) : std::nullopt, {lowest, highest}));
  grid.is_enabled = is_rounding;
  return round_to_grid(x, grid);
}

#define SCONCE_OBSERVER_ARGUMENTS                                                            \
  "(Tensor self, Tensor observer_on, Tensor fake_quant_on, Tensor(a!) running_min, "         \
  "Tensor(b!) running_max, Tensor(c!) scale, Tensor(d!) zero_point, float averaging_const, " \
  "int quant_min, int quant_max, int ch_axis, bool per_row_fake_quant=False, "               \
  "bool symmetric_quant=False)"

constexpr OpDef kOps[] = {
    define_op<ValuesOf<per_tensor>::run>(
        "aten::fake_quantize_per_tensor_affine(Tensor self, float scale, int zero_point, int "
        "quant_min, int quant_max) -> Tensor"),
    define_op<per_tensor_by_tensors<false>>(
        "aten::fake_quantize_per_tensor_affine.tensor_qparams(Tensor self, Tensor scale, Tensor "
        "zero_point, int quant_min, int quant_max) -> Tensor"),
    define_op<per_tensor>(
        "aten::fake_quantize_per_tensor_affine_cachemask(Tensor self, float scale, int zero_point, "
        "int quant_min, int quant_max) -> (Tensor output, Tensor mask)"),
    define_op<switchable>("aten::_fake_quantize_per_tensor_affine_cachemask_tensor_qparams(Tensor "
                          "self, Tensor scale, Tensor zero_point, Tensor fake_quant_enabled, int "
                          "quant_min, int quant_max) -> (Tensor output, Tensor mask)"),
    define_op<per_tensor_by_tensors<true>>(
        "aten::_fake_quantize_learnable_per_tensor_affine(Tensor self, Tensor scale, Tensor "
        "zero_point, int quant_min, int quant_max, float grad_factor=1.) -> Tensor"),
    define_op<ValuesOf<by_tensors<false>>::run>(
        "aten::fake_quantize_per_channel_affine(Tensor self, Tensor scale, Tensor zero_point, int "
        "axis, int quant_min, int quant_max) -> Tensor"),
    define_op<by_tensors<false>>(
        "aten::fake_quantize_per_channel_affine_cachemask(Tensor self, Tensor scale, Tensor "
        "zero_point, int axis, int quant_min, int quant_max) -> (Tensor output, Tensor mask)"),
    define_op<ValuesOf<by_tensors<true>>::run>(
        "aten::_fake_quantize_learnable_per_channel_affine(Tensor self, Tensor scale, Tensor "
        "zero_point, int axis, int quant_min, int quant_max, float grad_factor=1.) -> Tensor"),
    define_op<ValuesOf<observe_and_round>::run>(
        "aten::fused_moving_avg_obs_fake_quant" SCONCE_OBSERVER_ARGUMENTS " -> Tensor"),
    define_op<observe_and_round>("aten::_fused_moving_avg_obs_fq_helper" SCONCE_OBSERVER_ARGUMENTS
                                 " -> (Tensor output, Tensor mask)"),
};

}  // namespace

OpDefs fake_quantize_ops() { return kOps; }

}  // namespace sconce::ops
