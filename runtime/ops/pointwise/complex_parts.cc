// Taking complex numbers apart and putting them together.
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/pointwise/formula.h"
#include "sconce/runtime/ops/pointwise/tables.h"

namespace sconce::ops {
namespace {

absl::StatusOr<Tensor> part_of(Context& context, const Tensor& x, int64_t which) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor parts, prim::view_as_real(context, x));
  return prim::select(context, parts, -1, which);
}

absl::StatusOr<Tensor> real_part(Context& context, const Tensor& x) {
  return is_complex(x.dtype()) ? part_of(context, x, 0) : x;
}

absl::StatusOr<Tensor> imaginary_part(Context& context, const Tensor& x) {
  SCONCE_REQUIRE(is_complex(x.dtype()), "only a complex tensor has an imaginary part, not ", x);
  return part_of(context, x, 1);
}

// PyTorch only flags a view as conjugated or negated. Here the values are computed at once, so
// there is never anything to resolve.
absl::StatusOr<Tensor> conjugate(Context& context, const Tensor& x) {
  return is_complex(x.dtype()) ? prim::evaluate(context, prim::conj(x)) : x;
}

Tensor resolved(const AnyTensor& x) { return x; }

absl::StatusOr<Tensor> conjugate_in_place(Context& context, const Tensor& x) {
  if (is_complex(x.dtype())) SCONCE_RETURN_IF_ERROR(prim::evaluate_into(context, prim::conj(x), x));
  return x;
}

// Writes the parts one by one, because a + bi would turn an infinite b into a real part of NaN.
absl::StatusOr<Tensor> assemble(Context& context, const Tensor& a, const Tensor& b,
                                const Expr& real, const Expr& imaginary) {
  SCONCE_REQUIRE(a.dtype() == b.dtype() && is_floating(a.dtype()) &&
                     real_dtype(complex_dtype(a.dtype())) == a.dtype(),
                 "both tensors must be float16, float32 or float64, not ", a.dtype(), " and ",
                 b.dtype());
  SCONCE_ASSIGN_OR_RETURN(const Shape sizes, broadcast_shapes(a.sizes(), b.sizes()));
  SCONCE_RETURN_IF_ERROR(count_elements(sizes).status());
  SCONCE_ASSIGN_OR_RETURN(
      Tensor result,
      prim::empty_strided(context, sizes, strides_following(sizes, {a, b}),
                          complex_dtype(a.dtype()), a.device().is_cpu() ? b.device() : a.device()));
  for (const int64_t which : {0, 1}) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor part, part_of(context, result, which));
    SCONCE_RETURN_IF_ERROR(prim::evaluate_into(context, which == 0 ? real : imaginary, part));
  }
  return result;
}

absl::StatusOr<Tensor> from_parts(Context& context, const Tensor& real, const Tensor& imaginary) {
  return assemble(context, real, imaginary, real, imaginary);
}

absl::StatusOr<Tensor> from_polar(Context& context, const Tensor& length, const Tensor& angle) {
  return assemble(context, length, angle, length * prim::cos(angle), length * prim::sin(angle));
}

constexpr OpDef kOps[] = {
    define_op<real_part>("aten::real(Tensor(a) self) -> Tensor(a)"),
    define_op<imaginary_part>("aten::imag(Tensor(a) self) -> Tensor(a)"),
    SCONCE_UNARY(unary<Opcode::kAngle>, "angle"),
    define_op<from_parts>("aten::complex(Tensor real, Tensor imag) -> Tensor"),
    define_op<from_polar>("aten::polar(Tensor abs, Tensor angle) -> Tensor"),

    define_op<conjugate>("aten::conj(Tensor(a) self) -> Tensor(a)"),
    define_op<conjugate>("aten::conj_physical(Tensor(a) self) -> Tensor(a)"),
    define_op<unary<Opcode::kConj>>("aten::_conj_physical(Tensor self) -> Tensor"),
    define_op<conjugate_in_place>("aten::conj_physical_(Tensor(a!) self) -> Tensor(a!)"),
    define_op<resolved>("aten::resolve_conj(Tensor(a) self) -> Tensor(a)"),
    define_op<resolved>("aten::resolve_neg(Tensor(a) self) -> Tensor(a)"),
    define_alias("aten::_conj", "aten::conj"),
    define_alias("aten::_neg_view", "aten::neg"),
};

}  // namespace

OpDefs complex_part_ops() { return kOps; }

}  // namespace sconce::ops
