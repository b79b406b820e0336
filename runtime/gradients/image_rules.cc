// The gradients of pooling and resizing. All but a maximum are linear, an axis at a time.
#include <algorithm>
#include <cmath>
#include <vector>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/index.h"
#include "sconce/devices/prim/pool.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/prim/resample.h"
#include "sconce/devices/prim/view.h"
#include "sconce/devices/tensors/tracking.h"
#include "sconce/runtime/gradients/rules.h"

namespace sconce::gradients {
namespace {

using prim::Pool;
using prim::Resample;

// Along one axis, output outputs[i] took weights[i] of input inputs[i].
struct Taps {
  void add(int64_t output, int64_t input, double weight) {
    outputs.push_back(output);
    inputs.push_back(input);
    weights.push_back(weight);
  }

  std::vector<int64_t> outputs;
  std::vector<int64_t> inputs;
  std::vector<double> weights;
};

absl::StatusOr<Tensor> spread_back(Context& context, const Tensor& g, int64_t dim, int64_t size,
                                   const Taps& taps) {
  const int64_t count = std::ssize(taps.weights);
  Shape column(g.dim() - dim, 1);
  column[0] = count;
  SCONCE_ASSIGN_OR_RETURN(const Tensor outputs, Tensor::from_vector(taps.outputs, {count}));
  SCONCE_ASSIGN_OR_RETURN(const Tensor inputs, Tensor::from_vector(taps.inputs, {count}));
  SCONCE_ASSIGN_OR_RETURN(Tensor weights, Tensor::from_vector(taps.weights, column));
  SCONCE_ASSIGN_OR_RETURN(weights, prim::to_dtype(context, weights, g.dtype()));
  SCONCE_ASSIGN_OR_RETURN(weights, prim::to_device(context, weights, g.device()));
  SCONCE_ASSIGN_OR_RETURN(Tensor shares, prim::index_select(context, g, dim, outputs));
  SCONCE_ASSIGN_OR_RETURN(shares, prim::evaluate(context, Expr(shares) * weights));
  Shape sizes = to_shape(g.sizes());
  sizes[dim] = size;
  SCONCE_ASSIGN_OR_RETURN(Tensor sum, prim::full(context, sizes, 0, g.dtype(), g.device()));
  SCONCE_RETURN_IF_ERROR(prim::index_add(context, sum, dim, inputs, shares));
  return sum;
}

// `taps_of` takes a spatial axis and its input and output sizes.
absl::Status spread_over_axes(
    Step& step, absl::FunctionRef<absl::StatusOr<Taps>(int64_t, int64_t, int64_t)> taps_of) {
  Tensor g = step.take_gradient();
  for (int64_t dim = 2; dim < g.dim(); ++dim) {
    const int64_t size = step.sizes(0)[dim];
    SCONCE_ASSIGN_OR_RETURN(const Taps taps, taps_of(dim - 2, size, g.size(dim)));
    SCONCE_ASSIGN_OR_RETURN(g, spread_back(step.context, g, dim, size, taps));
  }
  return step.add(0, std::move(g));
}

Taps average_taps(const Pool& pool, int64_t axis, int64_t inputs, int64_t outputs) {
  const auto [kernel, stride, padding, dilation] = pool.axes[axis];
  Taps taps;
  for (int64_t i = 0; i < outputs; ++i) {
    int64_t first = i * stride - padding;
    int64_t end = std::min(first + (kernel - 1) * dilation + 1, inputs + padding);
    if (pool.adaptive) {
      first = i * inputs / outputs;
      end = ((i + 1) * inputs + outputs - 1) / outputs;
    }
    const size_t earlier = taps.weights.size();
    int64_t count = 0;
    for (int64_t at = first; at < end; at += pool.adaptive ? 1 : dilation) {
      const bool is_inside = at >= 0 && at < inputs;
      if (is_inside) taps.add(i, at, 1);
      count += is_inside || pool.counts_padding ? 1 : 0;
    }
    if (pool.divisor != 0) count = axis == 0 ? pool.divisor : 1;
    for (size_t t = earlier; t < taps.weights.size(); ++t) {
      taps.weights[t] /= static_cast<double>(count);
    }
  }
  return taps;
}

absl::Status give_to_maxima(Step& step, const Launch& launch) {
  Context& context = step.context;
  const Tensor& g = step.gradient();
  const Ints sizes = step.sizes(0);
  Tensor positions = launch.outputs[1];
  if (!positions.defined()) {
    SCONCE_ASSIGN_OR_RETURN(const auto found,
                            prim::pool_with_indices(context, detached(launch.inputs[0]),
                                                    *launch.as<Pool>(), g.sizes().subspan(2)));
    positions = found.second;
  }
  SCONCE_ASSIGN_OR_RETURN(positions, prim::reshape(context, positions, {sizes[0], sizes[1], -1}));
  SCONCE_ASSIGN_OR_RETURN(const Tensor values, prim::reshape(context, g, positions.sizes()));
  SCONCE_ASSIGN_OR_RETURN(const Tensor sum,
                          prim::full(context, {sizes[0], sizes[1], product(sizes.subspan(2))}, 0,
                                     g.dtype(), g.device()));
  SCONCE_RETURN_IF_ERROR(prim::scatter(context, sum, 2, positions, values, prim::Combine::kAdd));
  return step.add(0, prim::view(context, sum, sizes));
}

Reads pool_reads(const Launch& launch, Mask tracked) {
  if (launch.as<Pool>()->kind == Pool::Kind::kAverage) return {};
  return launch.outputs[1].defined() ? Reads{0, bit(1)} : Reads{bit(0)};
}

absl::Status pool(Step& step, const Launch& launch) {
  if (!step.wants(0)) return absl::OkStatus();
  const Pool& pool = *launch.as<Pool>();
  if (pool.kind == Pool::Kind::kMax) return give_to_maxima(step, launch);
  return spread_over_axes(step, [&pool](int64_t axis, int64_t inputs, int64_t outputs) {
    return average_taps(pool, axis, inputs, outputs);
  });
}

// Measures the filter by resizing combs, whose teeth are so far apart that an output meets one.
absl::StatusOr<Taps> filter_taps(Resample how, DType dtype, int64_t axis, int64_t inputs,
                                 int64_t outputs) {
  how.scales[0] = how.scales[axis];
  const bool is_nearest = how.filter < Resample::Filter::kLinear;
  const bool joins_corners = how.align_corners && !is_nearest;
  double step = static_cast<double>(inputs) / static_cast<double>(outputs);
  if (how.scales[0] > 0) step = 1 / how.scales[0];
  if (joins_corners) {
    step = outputs > 1 ? static_cast<double>(inputs - 1) / static_cast<double>(outputs - 1) : 0;
  }
  // Generous, since filters differ by up to half a step in where they are centred.
  const double reach = std::min((how.antialias ? 3 : 1) * step + 4, static_cast<double>(inputs));
  const int64_t period = std::min(2 * static_cast<int64_t>(reach) + 1, inputs);
  Context host;
  SCONCE_ASSIGN_OR_RETURN(const Tensor combs, Tensor::full({1, period, inputs}, 0, dtype));
  for (int64_t i = 0; i < inputs; ++i) {
    const int64_t at = (i % period * inputs + i) * static_cast<int64_t>(element_size(dtype));
    Scalar(1).store(dtype, static_cast<char*>(combs.raw_data()) + at);
  }
  SCONCE_ASSIGN_OR_RETURN(Tensor resized, prim::resample(host, combs, how, {outputs}));
  SCONCE_ASSIGN_OR_RETURN(resized, prim::read(host, resized, DType::kFloat64));
  const double* weights = resized.data<const double>();
  Taps taps;
  for (int64_t i = 0; i < outputs; ++i) {
    const double centre = std::min(static_cast<double>(i) * step, static_cast<double>(inputs));
    const int64_t first =
        std::clamp<int64_t>(static_cast<int64_t>(centre) - period / 2, 0, inputs - period);
    for (int64_t at = first; at < first + period; ++at) {
      const double weight = weights[at % period * outputs + i];
      if (weight != 0) taps.add(i, at, weight);
    }
  }
  return taps;
}

absl::Status resample(Step& step, const Launch& launch) {
  if (!step.wants(0)) return absl::OkStatus();
  const DType dtype = compute_dtype(step.geometry(0).dtype);
  return spread_over_axes(step, [&](int64_t axis, int64_t inputs, int64_t outputs) {
    return filter_taps(*launch.as<Resample>(), dtype, axis, inputs, outputs);
  });
}

}  // namespace

const Rule kPoolRule = {pool_reads, pool};
const Rule kResampleRule = {always_reads<0>, resample};

}  // namespace sconce::gradients
