// The gradients of the primitives that move elements by index.
#include "sconce/devices/prim/addressing.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/dispatch.h"
#include "sconce/devices/prim/index.h"
#include "sconce/devices/prim/sort.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/gradients/rules.h"

namespace sconce::gradients {
namespace {

using prim::Combine;

// Moves other tensors the way that a gather or scatter moved its own.
class Route {
 public:
  Route(Context& context, const prim::Addressing& addressing, Tensors indices, Ints sizes)
      : context_(context), addressing_(addressing), indices_(indices), sizes_(sizes) {}

  absl::StatusOr<Tensor> gather(const Tensor& table) const {
    SCONCE_ASSIGN_OR_RETURN(Tensor selection,
                            prim::empty(context_, sizes_, table.dtype(), table.device()));
    SCONCE_ASSIGN_OR_RETURN(const Tensor rows,
                            prim::in_rows_for_gathering(context_, table, selection.numel()));
    SCONCE_RETURN_IF_ERROR(
        prim::launch(context_, prim::Gather{addressing_}, with_indices(rows), {selection}));
    return selection;
  }

  absl::Status scatter(const Tensor& table, const Tensor& values, Combine combine) const {
    SCONCE_ASSIGN_OR_RETURN(Tensor selection, prim::to_dtype(context_, values, table.dtype()));
    if (selection.sizes() != sizes_) {
      SCONCE_ASSIGN_OR_RETURN(selection, prim::expand(context_, selection, sizes_));
    }
    return prim::launch_update(context_, prim::Scatter{addressing_, combine},
                               with_indices(selection), {table});
  }

  // A new table that starts as `start`.
  absl::StatusOr<Tensor> combined(const Tensor& like, Scalar start, const Expr& values,
                                  Combine combine) const {
    SCONCE_ASSIGN_OR_RETURN(Tensor table,
                            prim::full(context_, like.sizes(), start, like.dtype(), like.device()));
    SCONCE_ASSIGN_OR_RETURN(const Tensor selection, prim::evaluate(context_, values));
    SCONCE_RETURN_IF_ERROR(scatter(table, selection, combine));
    return table;
  }

 private:
  absl::InlinedVector<Tensor, 4> with_indices(const Tensor& first) const {
    absl::InlinedVector<Tensor, 4> inputs = {first};
    inputs.insert(inputs.end(), indices_.begin(), indices_.end());
    return inputs;
  }

  Context& context_;
  const prim::Addressing addressing_;
  const Tensors indices_;
  const Ints sizes_;
};

absl::Status sort(Step& step, const Launch& launch) {
  if (!step.wants(0)) return absl::OkStatus();
  return step.update(0, [&](const Tensor& sum) {
    return prim::scatter(step.context, sum, launch.as<prim::Sort>()->dim, launch.outputs[1],
                         step.gradient(), Combine::kAdd);
  });
}

absl::Status gather(Step& step, const Launch& launch) {
  if (!step.wants(0)) return absl::OkStatus();
  const Route route(step.context, launch.as<prim::Gather>()->addressing, launch.inputs.subspan(1),
                    step.gradient().sizes());
  return step.update(
      0, [&](const Tensor& sum) { return route.scatter(sum, step.gradient(), Combine::kAdd); });
}

Reads scatter_reads(const Launch& launch, Mask tracked) {
  const Combine combine = launch.as<prim::Scatter>()->combine;
  if (combine != Combine::kAssign && combine != Combine::kAdd) return {kEvery, kEvery};
  return {bit(static_cast<int>(launch.inputs.size())) - 2};
}

// Zeros are counted and left out of the product, so that nothing is divided by one.
absl::Status scatter_product(Step& step, const Launch& launch, const Route& route, int before) {
  Context& context = step.context;
  if (context.grad_enabled) return no_rule("the gradient of a scatter that multiplies");
  const Tensor& g = step.gradient();
  const Expr is_zero = prim::equal(launch.inputs[0], 0);
  const Expr factor = where(is_zero, 1, launch.inputs[0]);
  SCONCE_ASSIGN_OR_RETURN(Tensor zeros, route.combined(g, 0, is_zero, Combine::kAdd));
  SCONCE_ASSIGN_OR_RETURN(Tensor product, route.combined(g, 1, factor, Combine::kMultiply));
  const Expr scaled = prim::conj(product) * g;
  SCONCE_RETURN_IF_ERROR(
      step.add_formula(before, where(prim::equal(zeros, 0), scaled, 0), g.sizes()));
  SCONCE_ASSIGN_OR_RETURN(product,
                          prim::evaluate(context, scaled * prim::conj(launch.inputs[before])));
  SCONCE_ASSIGN_OR_RETURN(product, route.gather(product));
  SCONCE_ASSIGN_OR_RETURN(zeros, route.gather(zeros));
  return step.add_formula(0, where(equal(zeros, is_zero), product / conj(factor), 0),
                          product.sizes());
}

absl::Status scatter_extreme(Step& step, const Launch& launch, const Route& route, int before) {
  Context& context = step.context;
  const Tensor& g = step.gradient();
  SCONCE_ASSIGN_OR_RETURN(const Tensor extremes, route.gather(launch.outputs[0]));
  const Expr wins = prim::equal(launch.inputs[0], extremes);
  const Expr stays = prim::equal(launch.inputs[before], launch.outputs[0]);
  SCONCE_ASSIGN_OR_RETURN(Tensor share, route.combined(g, 0, wins, Combine::kAdd));
  SCONCE_ASSIGN_OR_RETURN(share, prim::evaluate(context, g / (share + stays)));
  SCONCE_RETURN_IF_ERROR(step.add_formula(before, where(stays, share, 0), g.sizes()));
  SCONCE_ASSIGN_OR_RETURN(share, route.gather(share));
  return step.add_formula(0, where(wins, share, 0), share.sizes());
}

absl::Status scatter(Step& step, const Launch& launch) {
  Context& context = step.context;
  const auto [addressing, combine] = *launch.as<prim::Scatter>();
  const int before = static_cast<int>(launch.inputs.size()) - 1;
  const Route route(context, addressing, launch.inputs.subspan(1, before - 1),
                    step.selection_sizes());
  if (combine == Combine::kMultiply) return scatter_product(step, launch, route, before);
  if (combine == Combine::kMin || combine == Combine::kMax) {
    return scatter_extreme(step, launch, route, before);
  }
  Tensor g = step.take_gradient();
  if (step.wants(0)) SCONCE_RETURN_IF_ERROR(step.add(0, route.gather(g)));
  if (combine == Combine::kAssign && step.wants(before)) {
    if (!is_exclusive(g)) {
      SCONCE_ASSIGN_OR_RETURN(g, prim::clone(context, g, MemoryFormat::kContiguous));
    }
    SCONCE_ASSIGN_OR_RETURN(const Tensor zero, prim::full(context, {}, 0, g.dtype(), g.device()));
    SCONCE_RETURN_IF_ERROR(route.scatter(g, zero, Combine::kAssign));
  }
  return step.add(before, std::move(g));
}

}  // namespace

const Rule kSortRule = {always_reads<0, bit(1)>, sort};
const Rule kGatherRule = {always_reads<~bit(0)>, gather};
const Rule kScatterRule = {scatter_reads, scatter};

}  // namespace sconce::gradients
