#include "sconce/runtime/gradients/step.h"

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/reduce.h"
#include "sconce/devices/prim/view.h"

namespace sconce::gradients {
namespace {

Shape summed_sizes(const Sum& sum, const Geometry& geometry) {
  return sum.is_folded ? without_repeats(geometry).sizes : geometry.sizes;
}

absl::StatusOr<Tensor> converted(Context& context, Tensor x, const Geometry& geometry) {
  if (is_complex(x.dtype()) && !is_complex(geometry.dtype)) {
    SCONCE_ASSIGN_OR_RETURN(x, prim::evaluate(context, prim::real(x)));
  }
  SCONCE_ASSIGN_OR_RETURN(x, prim::to_dtype(context, x, geometry.dtype));
  return prim::to_device(context, x, geometry.device);
}

}  // namespace

absl::StatusOr<Tensor> sum_to(Context& context, Tensor x, Ints sizes) {
  if (x.sizes() == sizes) return x;
  const int64_t lead = x.dim() - std::ssize(sizes);
  Shape dims;
  for (int64_t d = 0; d < x.dim(); ++d) {
    if (x.size(d) != 1 && (d < lead || sizes[d - lead] == 1)) dims.push_back(d);
  }
  if (!dims.empty()) {
    SCONCE_ASSIGN_OR_RETURN(x, prim::reduce(context, prim::Reduce::kSum, x, dims, true));
  }
  if (x.sizes() == sizes) return x;
  return prim::reshape(context, x, sizes);
}

bool is_exclusive(const Tensor& x) {
  const internal::TensorImpl& impl = *x.impl();
  const bool is_alone = impl.base ? impl.base->is_unique() && impl.base->storage == impl.storage &&
                                        impl.storage->use_count() == 2
                                  : impl.storage->is_unique();
  return is_alone && impl.is_unique() && impl.offset == 0 && !impl.storage->is_volatile() &&
         is_dense(x);
}

absl::StatusOr<Tensor> packed_copy(Context& context, const Tensor& x, const Geometry& geometry) {
  SCONCE_ASSIGN_OR_RETURN(Tensor result,
                          prim::empty_strided(context, geometry.sizes, packed_strides(geometry),
                                              geometry.dtype, geometry.device));
  SCONCE_RETURN_IF_ERROR(x.defined() ? prim::copy(context, result, x)
                                     : prim::fill(context, result, 0));
  return result;
}

absl::StatusOr<Tensor> conjugate(Context& context, const Tensor& x) {
  return is_complex(x.dtype()) ? prim::evaluate(context, prim::conj(x)) : x;
}

absl::Status accumulate(Context& context, Sum& sum, const Geometry& geometry, Tensor gradient) {
  if (gradient.numel() == 0) return absl::OkStatus();
  SCONCE_ASSIGN_OR_RETURN(gradient,
                          sum_to(context, std::move(gradient), summed_sizes(sum, geometry)));
  SCONCE_ASSIGN_OR_RETURN(gradient, converted(context, std::move(gradient), geometry));
  Tensor& total = sum.total;
  if (!total.defined() || (!is_exclusive(total) && is_exclusive(gradient))) {
    std::swap(total, gradient);
  }
  if (!gradient.defined()) return absl::OkStatus();
  if (is_exclusive(total)) return prim::evaluate_into(context, Expr(total) + gradient, total);
  SCONCE_ASSIGN_OR_RETURN(total, prim::evaluate(context, Expr(total) + gradient));
  return absl::OkStatus();
}

absl::StatusOr<Tensor> Step::writable_sum(int input) {
  Tensor& total = sums_[input]->total;
  if (!total.defined() || !is_exclusive(total) || !is_packed_as(total, geometry(input))) {
    SCONCE_ASSIGN_OR_RETURN(total, packed_copy(context, total, geometry(input)));
  }
  return total;
}

absl::Status Step::update(int input, absl::FunctionRef<absl::Status(const Tensor&)> add_to) {
  SCONCE_ASSIGN_OR_RETURN(Tensor sum, is_folded(input) ? packed_copy(context, {}, geometry(input))
                                                       : writable_sum(input));
  SCONCE_RETURN_IF_ERROR(add_to(sum));
  return is_folded(input) ? add(input, std::move(sum)) : absl::OkStatus();
}

absl::Status Step::add(int input, absl::StatusOr<Tensor> gradient) {
  if (!gradient.ok() || !wants(input) || !gradient->defined()) return gradient.status();
  return accumulate(context, *sums_[input], geometry(input), *std::move(gradient));
}

absl::Status Step::add_formula(int input, const Expr& formula, Ints sizes, const Tensor& spare) {
  if (!wants(input)) return absl::OkStatus();
  Tensor& total = sums_[input]->total;
  const DType dtype = formula.dtype();
  if (total.defined() && total.sizes() == sizes && total.dtype() == dtype && is_exclusive(total)) {
    return prim::evaluate_into(context, (formula + total).computed_in(dtype), total);
  }
  if (!spare.defined() || spare.dtype() != dtype) {
    return add(input, prim::evaluate(context, formula.to(dtype)));
  }
  SCONCE_RETURN_IF_ERROR(prim::evaluate_into(context, formula.to(dtype), spare));
  return add(input, spare);
}

}  // namespace sconce::gradients
