// Products of two vectors, matrices or batches of matrices.
#include <algorithm>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/matmul.h"
#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/prim/reduce.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/matrix/tables.h"

namespace sconce::ops {
namespace {

// The ranks that an operator wants of its two factors.
struct Ranks {
  int64_t left;
  int64_t right;
};
constexpr Ranks kVectors = {1, 1};
constexpr Ranks kMatrixAndVector = {2, 1};
constexpr Ranks kMatrices = {2, 2};
constexpr Ranks kBatches = {3, 3};

absl::Status check_ranks(const Tensor& a, const Tensor& b, Ranks ranks) {
  SCONCE_REQUIRE(a.dim() == ranks.left && b.dim() == ranks.right, "the factors must have ",
                 ranks.left, " and ", ranks.right, " dimensions, but they are ", a, " and ", b);
  SCONCE_REQUIRE(a.dim() < 3 || a.size(0) == b.size(0),
                 "the batches must be equally long, but they are ", a, " and ", b);
  return absl::OkStatus();
}

bool equals(Scalar number, double value) {
  return number.to_double() == value && number.imag() == 0;
}

absl::StatusOr<Tensor> matmul(Context& context, const Tensor& a, const Tensor& b) {
  return prim::matmul(context, a, b);
}

absl::StatusOr<Tensor> linear(Context& context, const Tensor& x, const Tensor& weight,
                              OptionalTensor bias) {
  return prim::linear(context, x, weight, bias.value_or(Tensor()));
}

template <Ranks kRanks>
absl::StatusOr<Tensor> multiply(Context& context, const Tensor& a, const Tensor& b) {
  SCONCE_RETURN_IF_ERROR(check_ranks(a, b, kRanks));
  return prim::matmul(context, a, b);
}

// beta * x + alpha * product. A beta of 0 keeps even the NaNs of `x` out.
absl::StatusOr<Tensor> add_scaled(Context& context, const Tensor& x, const Tensor& product,
                                  Scalar beta, Scalar alpha, DType dtype) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor addend, prim::expand(context, x, product.sizes()));
  const Expr scaled = Expr(product) * alpha;
  const Expr sum = equals(beta, 0) ? scaled : scaled + Expr(addend) * beta;
  return prim::evaluate(context, sum.computed_in(compute_dtype(dtype)).to(dtype));
}

absl::StatusOr<Tensor> multiply_and_add(Context& context, const Tensor& x, const Tensor& a,
                                        const Tensor& b, Scalar beta, Scalar alpha) {
  SCONCE_REQUIRE(x.dtype() == a.dtype() && a.dtype() == b.dtype(), "cannot add ", x,
                 " to the product of ", a, " and ", b, "; convert them to one dtype");
  if (equals(alpha, 1) && equals(beta, 1)) return prim::matmul(context, a, b, x);
  const DType wide = compute_dtype(a.dtype());
  SCONCE_ASSIGN_OR_RETURN(const Tensor left, prim::to_dtype(context, a, wide));
  SCONCE_ASSIGN_OR_RETURN(const Tensor right, prim::to_dtype(context, b, wide));
  SCONCE_ASSIGN_OR_RETURN(const Tensor product, prim::matmul(context, left, right));
  return add_scaled(context, x, product, beta, alpha, x.dtype());
}

template <Ranks kRanks>
absl::StatusOr<Tensor> add_product(Context& context, const Tensor& x, const Tensor& a,
                                   const Tensor& b, Scalar beta, Scalar alpha) {
  SCONCE_RETURN_IF_ERROR(check_ranks(a, b, kRanks));
  return multiply_and_add(context, x, a, b, beta, alpha);
}

// The sum over the batch is one product, whose depth runs through every matrix.
absl::StatusOr<Tensor> addbmm(Context& context, const Tensor& x, const Tensor& a, const Tensor& b,
                              Scalar beta, Scalar alpha) {
  SCONCE_RETURN_IF_ERROR(check_ranks(a, b, kBatches));
  SCONCE_REQUIRE(a.size(2) == b.size(1), "cannot multiply ", a, " by ", b, ": the first has ",
                 a.size(2), " columns but the second has ", b.size(1), " rows");
  const int64_t depth = b.size(0) * b.size(1);
  SCONCE_ASSIGN_OR_RETURN(Tensor wide, prim::transpose(context, a, 0, 1));
  SCONCE_ASSIGN_OR_RETURN(wide, prim::reshape(context, wide, {a.size(1), depth}));
  SCONCE_ASSIGN_OR_RETURN(const Tensor tall, prim::reshape(context, b, {depth, b.size(2)}));
  return multiply_and_add(context, x, wide, tall, beta, alpha);
}

absl::StatusOr<Expr> addmm_activation(Context& context, const Tensor& x, const Tensor& a,
                                      const Tensor& b, Scalar beta, Scalar alpha, bool use_gelu) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor sum, add_product<kMatrices>(context, x, a, b, beta, alpha));
  return use_gelu ? prim::gelu(sum) : prim::maximum(sum, 0);
}

template <Ranks kRanks>
absl::StatusOr<Tensor> multiply_in(Context& context, const Tensor& a, const Tensor& b,
                                   DType dtype) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor left, prim::to_dtype(context, a, dtype));
  SCONCE_ASSIGN_OR_RETURN(const Tensor right, prim::to_dtype(context, b, dtype));
  return multiply<kRanks>(context, left, right);
}

template <Ranks kRanks>
absl::StatusOr<Tensor> add_product_in(Context& context, const Tensor& x, const Tensor& a,
                                      const Tensor& b, DType dtype, Scalar beta, Scalar alpha) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor product, multiply_in<kRanks>(context, a, b, dtype));
  return add_scaled(context, x, product, beta, alpha, dtype);
}

absl::StatusOr<Tensor> int_mm(Context& context, const Tensor& a, const Tensor& b) {
  SCONCE_REQUIRE(
      (a.dtype() == DType::kInt8 || a.dtype() == DType::kUInt8) && b.dtype() == DType::kInt8,
      "the factors must be int8, but they are ", a, " and ", b);
  return multiply_in<kMatrices>(context, a, b, DType::kInt32);
}

// `weight` is int8 [out, in], with a scale for each row.
absl::StatusOr<Expr> weight_int8_mm(Context& context, const Tensor& x, const Tensor& weight,
                                    const Tensor& scales) {
  SCONCE_REQUIRE(is_floating(x.dtype()) && weight.dtype() == DType::kInt8 && weight.dim() == 2 &&
                     scales.sizes() == weight.sizes().first(1),
                 "expected a floating input, an int8 matrix and a scale for each of its rows, not ",
                 x, ", ", weight, " and ", scales);
  SCONCE_ASSIGN_OR_RETURN(const Tensor columns, prim::transpose(context, weight, 0, 1));
  SCONCE_ASSIGN_OR_RETURN(const Tensor product,
                          multiply_in<kMatrices>(context, x, columns, compute_dtype(x.dtype())));
  return (Expr(product) * scales).to(x.dtype());
}

absl::StatusOr<Tensor> vdot(Context& context, const Tensor& a, const Tensor& b) {
  if (!is_complex(a.dtype())) return multiply<kVectors>(context, a, b);
  SCONCE_ASSIGN_OR_RETURN(const Tensor conjugate, prim::evaluate(context, prim::conj(a)));
  return multiply<kVectors>(context, conjugate, b);
}

absl::StatusOr<Tensor> vecdot(Context& context, const Tensor& a, const Tensor& b, int64_t dim) {
  SCONCE_REQUIRE(a.dtype() == b.dtype() && (is_floating(a.dtype()) || is_complex(a.dtype())),
                 "the vectors must have one floating or complex dtype, but they are ", a, " and ",
                 b);
  SCONCE_ASSIGN_OR_RETURN(const Tensor terms, prim::evaluate(context, prim::conj(a) * b));
  return prim::reduce(context, prim::Reduce::kSum, terms, {dim});
}

absl::StatusOr<Tensor> outer(Context& context, const Tensor& a, const Tensor& b) {
  SCONCE_RETURN_IF_ERROR(check_ranks(a, b, kVectors));
  SCONCE_ASSIGN_OR_RETURN(const Tensor column, prim::unsqueeze(context, a, 1));
  return prim::evaluate(context, Expr(column) * b);
}

absl::StatusOr<Tensor> addr(Context& context, const Tensor& x, const Tensor& a, const Tensor& b,
                            Scalar beta, Scalar alpha) {
  const DType dtype = Promotion().add(x).add(a).add(b).result();
  for (const Scalar factor : {beta, alpha}) {
    SCONCE_REQUIRE(can_cast(factor.dtype(), dtype) || (factor.is_int() && dtype == DType::kBool),
                   "beta and alpha must suit the result's dtype ", dtype, ", but one is ",
                   factor.dtype());
  }
  SCONCE_ASSIGN_OR_RETURN(const Tensor wide, prim::to_dtype(context, a, compute_dtype(dtype)));
  SCONCE_ASSIGN_OR_RETURN(const Tensor product, outer(context, wide, b));
  return add_scaled(context, x, product, beta, alpha, dtype);
}

// The size of `x` in dimension `d` of `rank`, with leading ones where it has fewer.
int64_t aligned_size(const Tensor& x, int64_t d, int64_t rank) {
  return rank - d > x.dim() ? 1 : x.size(d - rank);
}

absl::StatusOr<Tensor> kron(Context& context, const Tensor& a, const Tensor& b) {
  const int64_t rank = std::max(a.dim(), b.dim());
  Shape a_sizes;
  Shape b_sizes;
  for (int64_t d = 0; d < rank; ++d) {
    a_sizes.insert(a_sizes.end(), {aligned_size(a, d, rank), 1});
    b_sizes.insert(b_sizes.end(), {1, aligned_size(b, d, rank)});
  }
  SCONCE_ASSIGN_OR_RETURN(const Tensor blocks, prim::view(context, a, a_sizes));
  SCONCE_ASSIGN_OR_RETURN(const Tensor within, prim::view(context, b, b_sizes));
  SCONCE_ASSIGN_OR_RETURN(const Tensor terms, prim::evaluate(context, Expr(blocks) * within));
  Shape sizes;
  for (int64_t d = 0; d < rank; ++d) sizes.push_back(terms.size(2 * d) * terms.size(2 * d + 1));
  return prim::reshape(context, terms, sizes);
}

#define SCONCE_SCALES "*, Scalar beta=1, Scalar alpha=1"

constexpr OpDef kOps[] = {
    define_op<matmul>("aten::matmul(Tensor self, Tensor other) -> Tensor"),
    define_alias("aten::linalg_matmul", "aten::matmul"),
    define_op<linear>("aten::linear(Tensor input, Tensor weight, Tensor? bias=None) -> Tensor"),
    define_alias("aten::mkldnn_linear", "aten::linear"),
    define_op<multiply<kVectors>>("aten::dot(Tensor self, Tensor tensor) -> Tensor"),
    define_op<multiply<kMatrixAndVector>>("aten::mv(Tensor self, Tensor vec) -> Tensor"),
    define_op<multiply<kMatrices>>("aten::mm(Tensor self, Tensor mat2) -> Tensor"),
    define_op<multiply_in<kMatrices>>(
        "aten::mm.dtype(Tensor self, Tensor mat2, ScalarType out_dtype) -> Tensor"),
    define_op<multiply<kBatches>>("aten::bmm(Tensor self, Tensor mat2) -> Tensor"),
    define_op<multiply_in<kBatches>>(
        "aten::bmm.dtype(Tensor self, Tensor mat2, ScalarType out_dtype) -> Tensor"),
    define_op<add_product<kMatrixAndVector>>(
        "aten::addmv(Tensor self, Tensor mat, Tensor vec, " SCONCE_SCALES ") -> Tensor"),
    define_op<add_product<kMatrices>>(
        "aten::addmm(Tensor self, Tensor mat1, Tensor mat2, " SCONCE_SCALES ") -> Tensor"),
    define_op<add_product_in<kMatrices>>("aten::addmm.dtype(Tensor self, Tensor mat1, Tensor mat2, "
                                         "ScalarType out_dtype, " SCONCE_SCALES ") -> Tensor"),
    define_op<add_product<kBatches>>(
        "aten::baddbmm(Tensor self, Tensor batch1, Tensor batch2, " SCONCE_SCALES ") -> Tensor"),
    define_op<add_product_in<kBatches>>(
        "aten::baddbmm.dtype(Tensor self, Tensor batch1, Tensor batch2, "
        "ScalarType out_dtype, " SCONCE_SCALES ") -> Tensor"),
    define_op<addbmm>("aten::addbmm(Tensor self, Tensor batch1, Tensor batch2, " SCONCE_SCALES
                      ") -> Tensor"),
    define_op<addmm_activation>(
        "aten::_addmm_activation(Tensor self, Tensor mat1, Tensor mat2, " SCONCE_SCALES
        ", bool use_gelu=False) -> Tensor"),
    define_op<addr>("aten::addr(Tensor self, Tensor vec1, Tensor vec2, " SCONCE_SCALES
                    ") -> Tensor"),
    define_op<int_mm>("aten::_int_mm(Tensor self, Tensor mat2) -> Tensor"),
    define_op<weight_int8_mm>(
        "aten::_weight_int8pack_mm(Tensor self, Tensor mat2, Tensor scales) -> Tensor"),
    define_op<vdot>("aten::vdot(Tensor self, Tensor other) -> Tensor"),
    define_op<vecdot>("aten::linalg_vecdot(Tensor x, Tensor y, *, int dim=-1) -> Tensor"),
    define_op<outer>("aten::outer(Tensor self, Tensor vec2) -> Tensor"),
    define_alias("aten::ger", "aten::outer"),
    define_op<kron>("aten::kron(Tensor self, Tensor other) -> Tensor"),
};

}  // namespace

OpDefs product_ops() { return kOps; }

}  // namespace sconce::ops
