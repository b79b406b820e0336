#include <limits>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/normalize.h"
#include "sconce/devices/prim/reduce.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/normalization/tables.h"

namespace sconce::ops {
namespace {

using prim::Softmax;

template <Softmax::Form kForm>
absl::StatusOr<Tensor> softmax(Context& context, const Tensor& x, int64_t dim,
                               const std::optional<DType>& dtype) {
  if (!dtype) return prim::softmax(context, x, dim, kForm);
  SCONCE_ASSIGN_OR_RETURN(const Tensor converted, prim::to_dtype(context, x, *dtype));
  return prim::softmax(context, converted, dim, kForm);
}

template <Softmax::Form kForm>
absl::StatusOr<Tensor> widening_softmax(Context& context, const Tensor& x, int64_t dim,
                                        bool half_to_float) {
  return softmax<kForm>(context, x, dim, half_to_float ? DType::kFloat32 : x.dtype());
}

absl::StatusOr<Tensor> masked_softmax(Context& context, const Tensor& x, const Tensor& mask,
                                      const std::optional<int64_t>& dim,
                                      const std::optional<int64_t>& mask_type) {
  constexpr int64_t kKeyPadding = 1;
  SCONCE_REQUIRE(mask.dtype() == DType::kBool, "the mask must be bool, not ", mask.dtype());
  Tensor hidden = mask;
  if (mask_type == kKeyPadding && mask.dim() == 2 && x.dim() == 4) {
    SCONCE_ASSIGN_OR_RETURN(hidden,
                            prim::reshape(context, mask, {mask.size(0), 1, 1, mask.size(1)}));
  }
  SCONCE_ASSIGN_OR_RETURN(hidden, prim::expand(context, hidden, x.sizes()));
  SCONCE_ASSIGN_OR_RETURN(
      const Tensor scores,
      prim::evaluate(context, prim::where(hidden, -std::numeric_limits<double>::infinity(), x)));
  return prim::softmax(context, scores, dim.value_or(-1));
}

absl::StatusOr<Expr> softmax_backward(Context& context, const Tensor& gradient,
                                      const Tensor& output, int64_t dim) {
  SCONCE_ASSIGN_OR_RETURN(Tensor total, prim::evaluate(context, Expr(gradient) * output));
  SCONCE_ASSIGN_OR_RETURN(total, prim::reduce(context, prim::Reduce::kSum, total, {dim}, true));
  return (Expr(gradient) - total) * output;
}

absl::StatusOr<Expr> log_softmax_backward(Context& context, const Tensor& gradient,
                                          const Tensor& output, int64_t dim) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor total,
                          prim::reduce(context, prim::Reduce::kSum, gradient, {dim}, true));
  return gradient - prim::exp(output) * total;
}

constexpr OpDef kOps[] = {
    define_op<softmax<Softmax::kPlain>>(
        "aten::softmax.int(Tensor self, int dim, ScalarType? dtype=None) -> Tensor"),
    define_op<softmax<Softmax::kLog>>(
        "aten::log_softmax.int(Tensor self, int dim, ScalarType? dtype=None) -> Tensor"),
    define_op<softmax<Softmax::kSafe>>(
        "aten::_safe_softmax(Tensor self, int dim, ScalarType? dtype=None) -> Tensor"),
    define_alias("aten::special_softmax", "aten::softmax"),
    define_alias("aten::special_log_softmax", "aten::log_softmax"),
    define_op<widening_softmax<Softmax::kPlain>>(
        "aten::_softmax(Tensor self, int dim, bool half_to_float) -> Tensor"),
    define_op<widening_softmax<Softmax::kLog>>(
        "aten::_log_softmax(Tensor self, int dim, bool half_to_float) -> Tensor"),
    define_op<masked_softmax>("aten::_masked_softmax(Tensor self, Tensor mask, int? dim=None, int? "
                              "mask_type=None) -> Tensor"),
    define_op<softmax_backward>("aten::_softmax_backward_data(Tensor grad_output, Tensor output, "
                                "int dim, ScalarType input_dtype) -> Tensor"),
    define_op<log_softmax_backward>("aten::_log_softmax_backward_data(Tensor grad_output, Tensor "
                                    "output, int dim, ScalarType input_dtype) -> Tensor"),
};

}  // namespace

OpDefs softmax_ops() { return kOps; }

}  // namespace sconce::ops
