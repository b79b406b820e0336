// Tensors whose elements follow from their positions: ranges, windows and triangles of indices.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/default_dtype.h"
#include "sconce/devices/prim/dispatch.h"
#include "sconce/devices/prim/elementwise.h"
#include "sconce/devices/prim/host_routine.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/runtime/ops/creation/options.h"
#include "sconce/runtime/ops/creation/tables.h"

namespace sconce::ops {
namespace {

using Made = absl::StatusOr<Tensor>;

bool is_whole(Scalar number) { return number.is_int() || number.is_bool(); }

absl::Status check_range(Scalar start, Scalar end, Scalar step, DType dtype) {
  const double first = start.to_double();
  const double last = end.to_double();
  const double stride = step.to_double();
  SCONCE_REQUIRE(is_integer(dtype) || is_floating(dtype), "a range cannot be ", dtype);
  SCONCE_REQUIRE(std::isfinite(first) && std::isfinite(last), "a range must be finite, not from ",
                 first, " to ", last);
  SCONCE_REQUIRE((stride > 0 && last >= first) || (stride < 0 && last <= first), "a step of ",
                 stride, " does not lead from ", first, " to ", last);
  return absl::OkStatus();
}

Made counted_range(Context& context, double count, Scalar start, Scalar step,
                   const Options& options) {
  SCONCE_REQUIRE(count < 0x1p62, "the range has too many elements");
  const bool in_integers = is_integer(options.dtype);
  const auto widened = [in_integers](Scalar x) {
    return in_integers ? Scalar(x.to_int()) : Scalar(x.to_double());
  };
  return prim::sequence(context, static_cast<int64_t>(count), widened(start), widened(step),
                        options.dtype, options.device);
}

Made arange(Context& context, Scalar start, Scalar end, Scalar step, OptionalDType dtype,
            OptionalLayout layout, OptionalDevice device) {
  const bool are_whole = is_whole(start) && is_whole(end) && is_whole(step);
  SCONCE_ASSIGN_OR_RETURN(
      const Options options,
      choose_options({are_whole ? DType::kInt64 : default_dtype().load()}, dtype, layout, device));
  SCONCE_RETURN_IF_ERROR(check_range(start, end, step, options.dtype));
  double count = std::ceil((end.to_double() - start.to_double()) / step.to_double());
  if (are_whole || options.dtype == DType::kInt64) {  // Doubles would round large bounds.
    const __int128 stride = step.to_int();
    SCONCE_REQUIRE(stride != 0, "the step of an int64 range must be at least 1 or at most -1");
    const __int128 span = __int128{end.to_int()} - start.to_int();
    const __int128 steps = (span + stride - (stride > 0 ? 1 : -1)) / stride;
    count = static_cast<double>(steps);
  }
  return counted_range(context, count, start, step, options);
}

Made arange_to(Context& context, Scalar end, OptionalDType dtype, OptionalLayout layout,
               OptionalDevice device) {
  return arange(context, 0, end, 1, dtype, layout, device);
}

Made positions_along(Context& context, const Tensor& x, int64_t dim) {
  SCONCE_REQUIRE(x.dim() > 0, "the tensor has no dimensions");
  SCONCE_ASSIGN_OR_RETURN(dim, wrap_dim(dim, x.dim()));
  return prim::sequence(context, x.size(dim), 0, 1, DType::kInt64, x.device());
}

Made closed_range(Context& context, Scalar start, Scalar end, Scalar step, OptionalDType dtype,
                  OptionalLayout layout, OptionalDevice device) {
  SCONCE_ASSIGN_OR_RETURN(const Options options, choose_options({}, dtype, layout, device));
  if (is_integer(options.dtype)) {
    start = start.to_int();
    end = end.to_int();
    step = step.to_int();
  }
  SCONCE_RETURN_IF_ERROR(check_range(start, end, step, options.dtype));
  const double count = std::floor((end.to_double() - start.to_double()) / step.to_double() + 1);
  return counted_range(context, count, start, step, options);
}

bool is_complex_bound(const Value& bound) {
  return bound.is_tensor() ? is_complex(bound.as_tensor().dtype()) : bound.is_complex();
}

// One end of a linspace, rounded to the result's dtype. A tensor's value stays on its device.
absl::StatusOr<Expr> rounded_bound(Context& context, const Value& bound, const Options& options) {
  SCONCE_REQUIRE(!is_complex_bound(bound) || is_complex(options.dtype),
                 "complex bounds need a complex dtype, not ", options.dtype);
  if (!bound.is_tensor()) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor host, Tensor::full({}, bound.as_scalar(), options.dtype));
    return Expr(Scalar::load(options.dtype, host.raw_data()));
  }
  SCONCE_REQUIRE(bound.as_tensor().dim() == 0, "start and end must have no dimensions, not ",
                 bound.as_tensor());
  SCONCE_ASSIGN_OR_RETURN(const Tensor moved,
                          prim::empty(context, {}, options.dtype, options.device));
  SCONCE_RETURN_IF_ERROR(prim::copy(context, moved, bound.as_tensor()));
  return Expr(moved);
}

// Each half counts from its own end, which makes both ends exact.
Made spaced(Context& context, const Value& start, const Value& end, int64_t steps,
            std::optional<double> base, OptionalDType dtype, OptionalLayout layout,
            OptionalDevice device) {
  if (!Unbox<Expr>::accepts(start) || !Unbox<Expr>::accepts(end)) return wrong_arguments();
  SCONCE_REQUIRE(steps >= 0, "steps must not be negative, but is ", steps);
  const bool has_complex = is_complex_bound(start) || is_complex_bound(end);
  SCONCE_ASSIGN_OR_RETURN(
      const Options options,
      choose_options({has_complex ? complex_dtype(default_dtype()) : default_dtype().load()}, dtype,
                     layout, device));
  SCONCE_REQUIRE(has_arithmetic(options.dtype), "the result cannot be ", options.dtype);
  SCONCE_ASSIGN_OR_RETURN(const Expr first, rounded_bound(context, start, options));
  SCONCE_ASSIGN_OR_RETURN(const Expr last, rounded_bound(context, end, options));
  SCONCE_ASSIGN_OR_RETURN(const Tensor position,
                          prim::sequence(context, steps, 0, 1, DType::kFloat64, options.device));
  SCONCE_ASSIGN_OR_RETURN(
      const Tensor is_early,
      prim::evaluate(context, Expr(position) < std::max<int64_t>(steps / 2, 1)));
  const Expr step = steps > 1 ? (last - first) / (steps - 1) : Expr(0);
  const Expr point =
      where(is_early, first + step * position, last - step * (steps - 1 - Expr(position)));
  const DType wide = promote_types(options.dtype, DType::kFloat64);
  return prim::evaluate(context,
                        (base ? pow(*base, point) : point).computed_in(wide).to(options.dtype));
}

// Old files may leave the number of steps out.
constexpr int64_t kOldSteps = 100;

Made linspace(Context& context, const Value& start, const Value& end,
              const std::optional<int64_t>& steps, OptionalDType dtype, OptionalLayout layout,
              OptionalDevice device) {
  return spaced(context, start, end, steps.value_or(kOldSteps), {}, dtype, layout, device);
}

Made logspace(Context& context, const Value& start, const Value& end,
              const std::optional<int64_t>& steps, double base, OptionalDType dtype,
              OptionalLayout layout, OptionalDevice device) {
  return spaced(context, start, end, steps.value_or(kOldSteps), base, dtype, layout, device);
}

// `shape` is given positions that run from -1 to 1; a periodic window leaves the last one out.
Made window(Context& context, int64_t length, bool periodic, OptionalDType dtype,
            OptionalLayout layout, OptionalDevice device,
            absl::FunctionRef<Expr(const Expr&)> shape) {
  SCONCE_ASSIGN_OR_RETURN(const Options options, choose_options({}, dtype, layout, device));
  SCONCE_REQUIRE(is_floating(options.dtype), "a window must be floating, not ", options.dtype);
  SCONCE_REQUIRE(length >= 0, "window_length must not be negative, but is ", length);
  if (length <= 1) return prim::full(context, {length}, 1, options.dtype, options.device);
  const double half = static_cast<double>(periodic ? length : length - 1) / 2;
  SCONCE_ASSIGN_OR_RETURN(
      const Tensor offset,
      prim::sequence(context, length, -half, 1.0, compute_dtype(options.dtype), options.device));
  return prim::evaluate(context, shape(Expr(offset) / half).to(options.dtype));
}

Made hamming_window(Context& context, int64_t length, bool periodic, double alpha, double beta,
                    OptionalDType dtype, OptionalLayout layout, OptionalDevice device) {
  return window(context, length, periodic, dtype, layout, device,
                [=](const Expr& t) { return alpha + beta * cos(t * std::numbers::pi); });
}

Made hann_window(Context& context, int64_t length, bool periodic, OptionalDType dtype,
                 OptionalLayout layout, OptionalDevice device) {
  return hamming_window(context, length, periodic, 0.5, 0.5, dtype, layout, device);
}

Made blackman_window(Context& context, int64_t length, bool periodic, OptionalDType dtype,
                     OptionalLayout layout, OptionalDevice device) {
  return window(context, length, periodic, dtype, layout, device, [](const Expr& t) {
    return 0.08 * cos(t * (2 * std::numbers::pi)) + 0.5 * cos(t * std::numbers::pi) + 0.42;
  });
}

Made bartlett_window(Context& context, int64_t length, bool periodic, OptionalDType dtype,
                     OptionalLayout layout, OptionalDevice device) {
  return window(context, length, periodic, dtype, layout, device,
                [](const Expr& t) { return 1 - abs(t); });
}

Made kaiser_window(Context& context, int64_t length, bool periodic, double beta,
                   OptionalDType dtype, OptionalLayout layout, OptionalDevice device) {
  return window(context, length, periodic, dtype, layout, device, [beta](const Expr& t) {
    const Expr peak = std::abs(beta);
    const Expr x = peak * sqrt(1 - t * t);
    const auto scaled_i0 = [](const Expr& at) { return apply(prim::Opcode::kBesselI, at, 0); };
    return scaled_i0(x) / scaled_i0(peak) * exp(x - peak);
  });
}

// The elements of a matrix whose column minus row is at most `offset`, or above it.
struct Triangle {
  int64_t lower_in_row(int64_t row) const {
    return std::clamp<int64_t>(row + offset + 1, 0, columns);
  }

  int64_t count() const {
    // Rows before `first` have no lower element, and those from `full` on have nothing else.
    const int64_t first = std::clamp<int64_t>(-offset, 0, rows);
    const int64_t full = std::clamp<int64_t>(columns - offset - 1, first, rows);
    const int64_t lower = (lower_in_row(first) + lower_in_row(full - 1)) * (full - first) / 2 +
                          (rows - full) * columns;
    return is_upper ? rows * columns - lower : lower;
  }

  int64_t rows;
  int64_t columns;
  int64_t offset;
  bool is_upper;
};

absl::Status list_triangle(Context& context, const Launch& launch) {
  const int64_t* ints = launch.as<prim::HostRoutine>()->ints;
  const Triangle triangle = {ints[0], ints[1], ints[2], ints[3] != 0};
  const int64_t count = launch.outputs[0].size(1);
  auto* const indices = launch.outputs[0].data<int64_t>();
  int64_t row = triangle.is_upper ? 0 : std::max<int64_t>(-triangle.offset, 0);
  for (int64_t done = 0; done < count; ++row) {
    const int64_t edge = triangle.lower_in_row(row);
    const int64_t end = triangle.is_upper ? triangle.columns : edge;
    for (int64_t column = triangle.is_upper ? edge : 0; column < end; ++column, ++done) {
      indices[done] = row;
      indices[count + done] = column;
    }
  }
  return absl::OkStatus();
}

Made triangle_indices(Context& context, Triangle triangle, OptionalDType dtype,
                      OptionalLayout layout, OptionalDevice device) {
  SCONCE_ASSIGN_OR_RETURN(const Options options,
                          choose_options({DType::kInt64}, dtype, layout, device));
  auto& [rows, columns, offset, is_upper] = triangle;
  SCONCE_RETURN_IF_ERROR(count_elements({rows, columns, 4}).status());  // With room for sums.
  offset = std::clamp(offset, -rows, columns) - (is_upper ? 1 : 0);
  SCONCE_ASSIGN_OR_RETURN(const Tensor indices, prim::empty(context, {2, triangle.count()},
                                                            DType::kInt64, options.device));
  const prim::HostRoutine routine = {
      "triangle_indices", list_triangle, {rows, columns, offset, is_upper ? 1 : 0}};
  SCONCE_RETURN_IF_ERROR(prim::launch(context, routine, {}, {&indices, 1}));
  return prim::to_dtype(context, indices, options.dtype);
}

template <bool kUpper>
Made indices_of(Context& context, int64_t rows, int64_t columns, int64_t offset,
                OptionalDType dtype, OptionalLayout layout, OptionalDevice device) {
  return triangle_indices(context, {rows, columns, offset, kUpper}, dtype, layout, device);
}

#define SCONCE_BOUNDS "Union(Tensor, Scalar) start, Union(Tensor, Scalar) end"
#define SCONCE_WINDOW(function, name, extra)                                                \
  define_op<function>("aten::" name "_window(int window_length, bool periodic=True, " extra \
                      "*, " SCONCE_OPTIONS ") -> Tensor")

constexpr OpDef kOps[] = {
    define_op<arange_to>("aten::arange(Scalar end, *, " SCONCE_OPTIONS ") -> Tensor"),
    define_op<arange>(
        "aten::arange.start_step(Scalar start, Scalar end, Scalar step=1, *, " SCONCE_OPTIONS
        ") -> Tensor"),
    define_op<closed_range>(
        "aten::range.step(Scalar start, Scalar end, Scalar step=1, *, " SCONCE_OPTIONS
        ") -> Tensor"),
    define_op<positions_along>("aten::_dim_arange(Tensor like, int dim) -> Tensor"),

    define_op<linspace>("aten::linspace(" SCONCE_BOUNDS ", int steps, *, " SCONCE_OPTIONS
                        ") -> Tensor"),
    define_op<logspace>("aten::logspace(" SCONCE_BOUNDS
                        ", int steps, float base=10.0, *, " SCONCE_OPTIONS ") -> Tensor"),
    define_upgrader<linspace>("aten::linspace.linspace_0_7(" SCONCE_BOUNDS
                              ", int? steps=None, *, " SCONCE_OPTIONS ") -> Tensor",
                              8),
    define_upgrader<logspace>("aten::logspace.logspace_0_8(" SCONCE_BOUNDS
                              ", int? steps=None, float base=10.0, *, " SCONCE_OPTIONS
                              ") -> Tensor",
                              9),

    SCONCE_WINDOW(hann_window, "hann", ""),
    SCONCE_WINDOW(hamming_window, "hamming", "float alpha=0.54, float beta=0.46, "),
    SCONCE_WINDOW(blackman_window, "blackman", ""),
    SCONCE_WINDOW(bartlett_window, "bartlett", ""),
    SCONCE_WINDOW(kaiser_window, "kaiser", "float beta=12.0, "),

    define_op<indices_of<false>>(
        "aten::tril_indices(int row, int col, int offset=0, *, " SCONCE_INT64_OPTIONS
        ") -> Tensor"),
    define_op<indices_of<true>>(
        "aten::triu_indices(int row, int col, int offset=0, *, " SCONCE_INT64_OPTIONS
        ") -> Tensor"),
};

#undef SCONCE_BOUNDS
#undef SCONCE_WINDOW

}  // namespace

OpDefs sequence_ops() { return kOps; }

}  // namespace sconce::ops
