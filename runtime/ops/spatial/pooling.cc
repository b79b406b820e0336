// Max, average and adaptive pooling.
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/index.h"
#include "sconce/devices/prim/pool.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/spatial/tables.h"

namespace sconce::ops {
namespace {

using prim::Pool;
using TensorPair = std::pair<Tensor, Tensor>;

// One call of any pooling operator.
struct Pooling {
  int64_t rank;
  Pool pool;
  Ints output_size;  // The arguments of an adaptive pool.
  Ints kernel_size;  // Those of a sliding one.
  Ints stride;
  Ints padding;
  Ints dilation;
  bool ceil_mode = false;
  bool with_indices = false;
};

absl::Status set_axes(const Pooling& call, Pool& pool) {
  const struct {
    const char* name;
    Ints values;
    int64_t Pool::Axis::*field;
  } arguments[] = {
      {"kernel_size", call.kernel_size, &Pool::Axis::kernel},
      {"stride", call.stride.empty() ? call.kernel_size : call.stride, &Pool::Axis::stride},
      {"padding", call.padding, &Pool::Axis::padding},
      {"dilation", call.dilation, &Pool::Axis::dilation},
  };
  for (const auto& argument : arguments) {
    SCONCE_ASSIGN_OR_RETURN(const Shape values,
                            for_each_axis(argument.name, argument.values, call.rank));
    for (int64_t d = 0; d < call.rank; ++d) pool.axes[d].*argument.field = values[d];
  }
  return absl::OkStatus();
}

absl::StatusOr<TensorPair> pool_batch(Context& context, const Tensor& x, const Pooling& call) {
  Pool pool = call.pool;
  if (!pool.adaptive) SCONCE_RETURN_IF_ERROR(set_axes(call, pool));
  SCONCE_ASSIGN_OR_RETURN(const Shape sizes,
                          pool.adaptive ? for_each_axis("output_size", call.output_size, call.rank)
                                        : prim::pooled_sizes(x, pool, call.ceil_mode));
  // In three dimensions, only PyTorch's sliding maximum keeps the channels innermost.
  const bool keeps_layout =
      call.rank < 3 || (pool.kind == Pool::Kind::kMax && !pool.adaptive) || sizes == Shape{1, 1, 1};
  SCONCE_ASSIGN_OR_RETURN(const Tensor input, keeps_layout ? x : prim::contiguous(context, x));
  if (call.with_indices) return prim::pool_with_indices(context, input, pool, sizes);
  SCONCE_ASSIGN_OR_RETURN(Tensor values, prim::pool(context, input, pool, sizes));
  return TensorPair(std::move(values), Tensor());
}

// The values, and the indices if the call asks for them.
absl::StatusOr<TensorPair> run_pooling(Context& context, const Tensor& x, const Pooling& call) {
  if (x.dim() == call.rank + 2) return pool_batch(context, x, call);
  SCONCE_REQUIRE(x.dim() == call.rank + 1, "the input must have ", call.rank + 2,
                 " dimensions, or ", call.rank + 1, " without a batch, but its shape is ",
                 x.sizes());
  // As a batch of single channels, so that the results are contiguous.
  SCONCE_ASSIGN_OR_RETURN(Tensor batch, prim::unsqueeze(context, x, 1));
  SCONCE_ASSIGN_OR_RETURN(TensorPair results, pool_batch(context, batch, call));
  for (Tensor* result : {&results.first, &results.second}) {
    if (!result->defined()) continue;
    SCONCE_ASSIGN_OR_RETURN(*result, prim::select(context, *result, 1, 0));
  }
  return results;
}

absl::StatusOr<Tensor> values_of(absl::StatusOr<TensorPair> results) {
  if (!results.ok()) return results.status();
  return std::move(results->first);
}

template <int kRank, bool kWithIndices = true>
absl::StatusOr<TensorPair> max_pool_with_indices(Context& context, const Tensor& x,
                                                 Ints kernel_size, Ints stride, Ints padding,
                                                 Ints dilation, bool ceil_mode) {
  return run_pooling(
      context, x, {kRank, {}, {}, kernel_size, stride, padding, dilation, ceil_mode, kWithIndices});
}

template <int kRank>
absl::StatusOr<Tensor> max_pool(Context& context, const Tensor& x, Ints kernel_size, Ints stride,
                                Ints padding, Ints dilation, bool ceil_mode) {
  return values_of(max_pool_with_indices<kRank, false>(context, x, kernel_size, stride, padding,
                                                       dilation, ceil_mode));
}

template <int kRank>
absl::StatusOr<Tensor> avg_pool(Context& context, const Tensor& x, Ints kernel_size, Ints stride,
                                Ints padding, bool ceil_mode, bool count_include_pad,
                                const std::optional<int64_t>& divisor_override) {
  SCONCE_REQUIRE(divisor_override != 0, "divisor_override must not be zero");
  const Pool pool = {.kind = Pool::Kind::kAverage,
                     .counts_padding = count_include_pad,
                     .divisor = divisor_override.value_or(0)};
  return values_of(
      run_pooling(context, x, {kRank, pool, {}, kernel_size, stride, padding, {1}, ceil_mode}));
}

absl::StatusOr<Tensor> avg_pool1d(Context& context, const Tensor& x, Ints kernel_size, Ints stride,
                                  Ints padding, bool ceil_mode, bool count_include_pad) {
  return avg_pool<1>(context, x, kernel_size, stride, padding, ceil_mode, count_include_pad, {});
}

template <int kRank>
absl::StatusOr<Tensor> adaptive_avg_pool(Context& context, const Tensor& x, Ints output_size) {
  const Pool pool = {.kind = Pool::Kind::kAverage, .adaptive = true};
  return values_of(run_pooling(context, x, {kRank, pool, output_size}));
}

template <int kRank>
absl::StatusOr<TensorPair> adaptive_max_pool(Context& context, const Tensor& x, Ints output_size) {
  return run_pooling(context, x,
                     {.rank = kRank,
                      .pool = {.adaptive = true},
                      .output_size = output_size,
                      .with_indices = true});
}

// Where each of `count` windows starts along the last dimension: nearly evenly among `places`, with
// the uneven steps chosen by `sample`, which is from 0 to 1.
absl::StatusOr<Tensor> fractional_starts(Context& context, const Tensor& sample, int64_t places,
                                         int64_t count) {
  SCONCE_REQUIRE(count >= 1 && count <= places, "an output size is ", count,
                 ", but the kernel fits the input in only ", places, " places");
  SCONCE_ASSIGN_OR_RETURN(const Tensor i,
                          prim::sequence(context, count, 0, 1, DType::kInt64, sample.device()));
  const Expr step = Expr(places - 1) / (count - 1);
  const Expr start = trunc((Expr(i) + sample) * step) - trunc(sample * step);
  return prim::evaluate(context, where(Expr(i) < count - 1, start, places - 1).to(DType::kInt64));
}

// Pools at every place, and then keeps the chosen ones.
template <int kRank>
absl::StatusOr<TensorPair> fractional_max_pool(Context& context, const Tensor& x, Ints kernel_size,
                                               Ints output_size, const Tensor& random_samples) {
  SCONCE_ASSIGN_OR_RETURN(const Shape counts, for_each_axis("output_size", output_size, kRank));
  SCONCE_ASSIGN_OR_RETURN(TensorPair results, max_pool_with_indices<kRank>(context, x, kernel_size,
                                                                           {1}, {0}, {1}, false));
  const int64_t leading = x.dim() - kRank;
  const int64_t batch = leading == 2 ? x.size(0) : 1;
  SCONCE_REQUIRE(
      random_samples.dim() == 3 && random_samples.size(0) >= batch &&
          random_samples.size(1) == x.size(leading - 1) && random_samples.size(2) == kRank,
      "random_samples must be [batch, channels, ", kRank, "], not ", random_samples.sizes());
  SCONCE_ASSIGN_OR_RETURN(const Tensor samples, prim::narrow(context, random_samples, 0, 0, batch));
  Shape by_plane = to_shape(x.sizes().first(leading));
  by_plane.resize(x.dim(), 1);
  for (int64_t d = 0; d < kRank; ++d) {
    const int64_t dim = leading + d;
    // In two dimensions, PyTorch's first sample is for the width.
    SCONCE_ASSIGN_OR_RETURN(Tensor index,
                            prim::select(context, samples, 2, kRank == 2 ? 1 - d : d));
    SCONCE_ASSIGN_OR_RETURN(index, prim::reshape(context, index, by_plane));
    SCONCE_ASSIGN_OR_RETURN(index,
                            fractional_starts(context, index, results.first.size(dim), counts[d]));
    SCONCE_ASSIGN_OR_RETURN(index, prim::transpose(context, index, dim, -1));
    Shape sizes = to_shape(results.first.sizes());
    sizes[dim] = counts[d];
    SCONCE_ASSIGN_OR_RETURN(index, prim::expand(context, index, sizes));
    for (Tensor* result : {&results.first, &results.second}) {
      SCONCE_ASSIGN_OR_RETURN(*result, prim::gather(context, *result, dim, index));
    }
  }
  return results;
}

absl::StatusOr<Tensor> flatten_image(Context& context, const Tensor& x) {
  Shape sizes = to_shape(x.sizes().first(x.dim() - 1));
  sizes.back() *= x.size(-1);
  return prim::reshape(context, x, sizes);
}

// The indices say all that the window arguments would.
absl::StatusOr<Tensor> max_pool2d_backward(Context& context, const Tensor& gradient,
                                           const Tensor& x, const Value& kernel_size,
                                           const Value& stride, const Value& padding,
                                           const Value& dilation, const Value& ceil_mode,
                                           const Tensor& indices) {
  SCONCE_REQUIRE(x.dim() >= 3 && gradient.dim() == x.dim() && gradient.sizes() == indices.sizes(),
                 "grad_output and indices must have the shape that pooling gives for ", x);
  SCONCE_ASSIGN_OR_RETURN(Tensor result, prim::full(context, x.sizes(), 0, x.dtype(), x.device()));
  SCONCE_ASSIGN_OR_RETURN(const Tensor planes, flatten_image(context, result));
  SCONCE_ASSIGN_OR_RETURN(const Tensor positions, flatten_image(context, indices));
  SCONCE_ASSIGN_OR_RETURN(const Tensor values, flatten_image(context, gradient));
  SCONCE_RETURN_IF_ERROR(
      prim::scatter(context, planes, -1, positions, values, prim::Combine::kAdd));
  return result;
}

constexpr OpDef kOps[] = {
    define_op<max_pool<1>>(
        "aten::max_pool1d(Tensor self, int[1] kernel_size, int[1] stride=[], int[1] padding=0, "
        "int[1] dilation=1, bool ceil_mode=False) -> Tensor"),
    define_op<max_pool<2>>(
        "aten::max_pool2d(Tensor self, int[2] kernel_size, int[2] stride=[], int[2] padding=0, "
        "int[2] dilation=1, bool ceil_mode=False) -> Tensor"),
    define_op<max_pool<3>>(
        "aten::max_pool3d(Tensor self, int[3] kernel_size, int[3] stride=[], int[3] padding=0, "
        "int[3] dilation=1, bool ceil_mode=False) -> Tensor"),
    define_op<max_pool_with_indices<1>>(
        "aten::max_pool1d_with_indices(Tensor self, int[1] kernel_size, int[1] stride=[], "
        "int[1] padding=0, int[1] dilation=1, bool ceil_mode=False) -> (Tensor, Tensor)"),
    define_op<max_pool_with_indices<2>>(
        "aten::max_pool2d_with_indices(Tensor self, int[2] kernel_size, int[2] stride=[], "
        "int[2] padding=0, int[2] dilation=1, bool ceil_mode=False) -> (Tensor, Tensor)"),
    define_op<max_pool_with_indices<3>>(
        "aten::max_pool3d_with_indices(Tensor self, int[3] kernel_size, int[3] stride=[], "
        "int[3] padding=0, int[3] dilation=1, bool ceil_mode=False) -> (Tensor, Tensor)"),

    define_op<avg_pool1d>(
        "aten::avg_pool1d(Tensor self, int[1] kernel_size, int[1] stride=[], int[1] padding=0, "
        "bool ceil_mode=False, bool count_include_pad=True) -> Tensor"),
    define_op<avg_pool<2>>(
        "aten::avg_pool2d(Tensor self, int[2] kernel_size, int[2] stride=[], int[2] padding=0, "
        "bool ceil_mode=False, bool count_include_pad=True, int? divisor_override=None) -> Tensor"),
    define_op<avg_pool<3>>(
        "aten::avg_pool3d(Tensor self, int[3] kernel_size, int[3] stride=[], int[3] padding=0, "
        "bool ceil_mode=False, bool count_include_pad=True, int? divisor_override=None) -> Tensor"),

    define_op<adaptive_avg_pool<1>>(
        "aten::adaptive_avg_pool1d(Tensor self, int[1] output_size) -> Tensor"),
    define_op<adaptive_avg_pool<2>>(
        "aten::adaptive_avg_pool2d(Tensor self, int[2] output_size) -> Tensor"),
    define_op<adaptive_avg_pool<3>>(
        "aten::adaptive_avg_pool3d(Tensor self, int[3] output_size) -> Tensor"),
    define_alias("aten::_adaptive_avg_pool2d", "aten::adaptive_avg_pool2d"),
    define_alias("aten::_adaptive_avg_pool3d", "aten::adaptive_avg_pool3d"),
    define_op<adaptive_max_pool<1>>(
        "aten::adaptive_max_pool1d(Tensor self, int[1] output_size) -> (Tensor, Tensor)"),
    define_op<adaptive_max_pool<2>>(
        "aten::adaptive_max_pool2d(Tensor self, int[2] output_size) -> (Tensor, Tensor)"),
    define_op<adaptive_max_pool<3>>(
        "aten::adaptive_max_pool3d(Tensor self, int[3] output_size) -> (Tensor, Tensor)"),
};

constexpr OpDef kIndexedOps[] = {
    define_op<max_pool2d_backward>(
        "aten::max_pool2d_with_indices_backward(Tensor grad_output, Tensor self, "
        "int[2] kernel_size, int[2] stride, int[2] padding, int[2] dilation, bool ceil_mode, "
        "Tensor indices) -> Tensor"),
    define_op<fractional_max_pool<2>>(
        "aten::fractional_max_pool2d(Tensor self, int[2] kernel_size, int[2] output_size, Tensor "
        "random_samples) -> (Tensor, Tensor)"),
    define_op<fractional_max_pool<3>>(
        "aten::fractional_max_pool3d(Tensor self, int[3] kernel_size, int[3] output_size, Tensor "
        "random_samples) -> (Tensor, Tensor)"),
};

}  // namespace

OpDefs pooling_ops() { return kOps; }
OpDefs indexed_pooling_ops() { return kIndexedOps; }

}  // namespace sconce::ops
