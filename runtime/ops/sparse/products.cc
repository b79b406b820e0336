// Matrix products in which an operand is sparse.
#include <vector>

#include "sconce/devices/prim/assemble.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/dispatch.h"
#include "sconce/devices/prim/index.h"
#include "sconce/devices/prim/matmul.h"
#include "sconce/devices/prim/reduce.h"
#include "sconce/devices/prim/view.h"
#include "sconce/devices/tensors/tensor_encoding.h"
#include "sconce/runtime/ops/indexing/row_sums.h"
#include "sconce/runtime/ops/indexing/segments.h"
#include "sconce/runtime/ops/sparse/layouts.h"
#include "sconce/runtime/ops/sparse/tables.h"

namespace sconce::ops::sparse {
namespace {

// Sparse matrices as the terms of a product: each entry's row is its group, and its column names a
// row of the other operand. A batch of matrices lies along the diagonal of a larger one.
absl::StatusOr<Terms> terms_of(Context& context, const Tensor& x, bool transposes) {
  SCONCE_REQUIRE(x.dim() >= 2 && dense_dim_of(x) == 0,
                 "a product needs sparse matrices without dense dimensions, not ", x);
  if (x.dim() == 2 && x.layout() != Layout::kSparseCoo && !has_blocks(x.layout())) {
    const std::vector<Tensor>& parts = encoding_of(x)->parts;
    Terms terms{{}, parts[1], parts[2]};
    SCONCE_ASSIGN_OR_RETURN(terms.groups, expand_lines(context, parts[0], parts[1].numel()));
    SCONCE_ASSIGN_OR_RETURN(terms.rows, prim::to_dtype(context, terms.rows, DType::kInt64));
    if (compresses_rows(x.layout()) == transposes) std::swap(terms.groups, terms.rows);
    return terms;
  }
  SCONCE_ASSIGN_OR_RETURN(const Entries entries, entries_of(context, x));
  Tensor sides[2];
  for (int64_t side = 0; side < 2; ++side) {
    const int64_t dim = x.dim() - 2 + side;
    if (x.dim() == 2) {
      SCONCE_ASSIGN_OR_RETURN(sides[side], prim::select(context, entries.indices, 0, dim));
      continue;
    }
    Shape dims;
    Entries line;
    for (int64_t d = 0; d < x.dim(); ++d) {
      if (d >= x.dim() - 2 && d != dim) continue;
      dims.push_back(d);
      line.sizes.push_back(x.size(d));
    }
    SCONCE_ASSIGN_OR_RETURN(line.indices, pick_indices(context, entries, dims));
    SCONCE_ASSIGN_OR_RETURN(sides[side], flat_positions(context, line));
  }
  return Terms{sides[transposes ? 1 : 0], sides[transposes ? 0 : 1], entries.values};
}

absl::Status check_factors(const Tensor& a, const Tensor& b, bool fit) {
  SCONCE_REQUIRE(a.dtype() == b.dtype(), "cannot multiply ", a, " by ", b,
                 "; convert them to one dtype");
  SCONCE_REQUIRE(fit, "cannot multiply ", a, " by ", b, ": their shapes do not fit");
  return prim::check_same_device(a, b);
}

// The sparse `a`, or its transpose, times the strided `b`, with torch.matmul's broadcasting.
absl::StatusOr<Tensor> multiply_strided(Context& context, const Tensor& a, bool transposes,
                                        const Tensor& b) {
  SCONCE_ASSIGN_OR_RETURN(const Terms terms, terms_of(context, a, transposes));
  const int64_t height = a.size(transposes ? -1 : -2);
  const int64_t inner = a.size(transposes ? -2 : -1);
  SCONCE_RETURN_IF_ERROR(check_factors(a, b, b.dim() > 0 && b.size(b.dim() > 1 ? -2 : 0) == inner));
  // One sparse matrix takes a whole batch as further columns.
  const int64_t batch_dim = a.dim() - 2;
  Shape sizes = to_shape(a.sizes().first(batch_dim));
  const int64_t matrices = product(sizes);
  sizes.push_back(inner);
  if (b.dim() > 1) sizes.push_back(b.size(-1));
  SCONCE_ASSIGN_OR_RETURN(Tensor x, batch_dim > 0
                                        ? prim::expand(context, b, sizes)
                                        : prim::move_dim(context, b, b.dim() > 1 ? -2 : 0, 0));
  sizes = to_shape(x.sizes());
  const int64_t width = product(x.sizes().subspan(batch_dim + 1));
  SCONCE_ASSIGN_OR_RETURN(x, prim::reshape(context, x, {matrices * inner, width}));
  SCONCE_ASSIGN_OR_RETURN(x, prim::contiguous(context, x));
  if (can_sum_rows_in_place({x}, terms)) {
    SCONCE_ASSIGN_OR_RETURN(SummedRows summed,
                            sum_rows_in_place(context, {x}, terms, matrices * height));
    x = std::move(summed.sums);
  } else {
    SCONCE_ASSIGN_OR_RETURN(x, sum_scaled_rows(context, x, terms, matrices * height));
  }
  sizes[batch_dim] = height;
  SCONCE_ASSIGN_OR_RETURN(x, prim::view(context, x, sizes));
  if (batch_dim > 0 || b.dim() <= 2) return x;
  SCONCE_ASSIGN_OR_RETURN(x, prim::move_dim(context, x, 0, -2));
  return prim::contiguous(context, x);
}

// The strided `a` times the sparse `b`, or its transpose.
absl::StatusOr<Tensor> multiply_by_sparse(Context& context, const Tensor& a, const Tensor& b,
                                          bool transposes) {
  if (a.dim() < 2) return multiply_strided(context, b, !transposes, a);
  SCONCE_ASSIGN_OR_RETURN(Tensor x, prim::transpose(context, a, -2, -1));
  SCONCE_ASSIGN_OR_RETURN(x, multiply_strided(context, b, !transposes, x));
  SCONCE_ASSIGN_OR_RETURN(x, prim::transpose(context, x, -2, -1));
  return b.layout() == Layout::kSparseCoo ? x : prim::contiguous(context, x);
}

absl::StatusOr<Tensor> multiply_both_sparse(Context& context, const Tensor& a, const Tensor& b) {
  SCONCE_RETURN_IF_ERROR(
      check_factors(a, b, a.dim() == 2 && b.dim() == 2 && a.size(1) == b.size(0)));
  SCONCE_ASSIGN_OR_RETURN(Terms left, terms_of(context, a, false));
  SCONCE_ASSIGN_OR_RETURN(Terms right, terms_of(context, b, false));
  SCONCE_ASSIGN_OR_RETURN(const Matches pairs, match(context, left.rows, right.groups));
  for (Tensor* part : {&left.groups, &left.factors}) {
    SCONCE_ASSIGN_OR_RETURN(*part, prim::index_select(context, *part, 0, pairs.queries));
  }
  for (Tensor* part : {&right.rows, &right.factors}) {
    SCONCE_ASSIGN_OR_RETURN(*part, prim::index_select(context, *part, 0, pairs.keys));
  }
  Entries entries{{a.size(0), b.size(1)}};
  SCONCE_ASSIGN_OR_RETURN(entries.indices, prim::stack(context, {left.groups, right.rows}, 0));
  SCONCE_ASSIGN_OR_RETURN(entries.values,
                          prim::evaluate(context, Expr(left.factors) * right.factors));
  SCONCE_ASSIGN_OR_RETURN(entries, coalesce(context, entries));
  if (a.layout() == Layout::kSparseCoo) return as_coo(entries);
  return compress(context, entries, Layout::kSparseCsr, {1, 1});
}

absl::StatusOr<Tensor> matmul(Context& context, const AnyTensor& a, const AnyTensor& b) {
  if (a.is_sparse() && b.is_sparse()) return multiply_both_sparse(context, a, b);
  if (a.is_sparse()) return multiply_strided(context, a, false, b);
  return b.is_sparse() ? multiply_by_sparse(context, a, b, false) : prim::matmul(context, a, b);
}

absl::StatusOr<Tensor> mm(Context& context, const AnyTensor& a, const AnyTensor& b) {
  SCONCE_REQUIRE(a.dim() >= 2 && b.dim() >= 2, "expected matrices, not ", a, " and ", b);
  return matmul(context, a, b);
}

// As in PyTorch, a `beta` of 0 keeps out even the addend's NaN.
absl::StatusOr<Tensor> blend(Context& context, const Tensor& addend, const Tensor& product,
                             Scalar beta, Scalar alpha) {
  SCONCE_ASSIGN_OR_RETURN(Tensor result, prim::contiguous(context, product));
  const Expr scaled = alpha * Expr(result);
  SCONCE_RETURN_IF_ERROR(
      prim::evaluate_into(context, beta.to_bool() ? beta * Expr(addend) + scaled : scaled, result));
  return result;
}

absl::StatusOr<Tensor> addmm(Context& context, const AnyTensor& addend, const AnyTensor& a,
                             const AnyTensor& b, Scalar beta, Scalar alpha) {
  SCONCE_ASSIGN_OR_RETURN(Tensor product, matmul(context, a, b));
  SCONCE_REQUIRE(!addend.is_sparse() || !product.is_sparse(),
                 "with three sparse operands, use mm and add instead");
  SCONCE_ASSIGN_OR_RETURN(product, densify(context, product));
  SCONCE_ASSIGN_OR_RETURN(const Tensor dense, densify(context, addend));
  return blend(context, dense, product, beta, alpha);
}

absl::StatusOr<Tensor> linear(Context& context, const AnyTensor& x, const AnyTensor& weight,
                              OptionalTensor bias) {
  SCONCE_REQUIRE(weight.dim() == 2, "the weight must be a matrix, not ", weight);
  SCONCE_ASSIGN_OR_RETURN(
      Tensor y, weight.is_sparse() ? densify(context, x) : prim::transpose(context, weight, 0, 1));
  SCONCE_ASSIGN_OR_RETURN(y, weight.is_sparse() ? multiply_by_sparse(context, y, weight, true)
                                                : multiply_strided(context, x, false, y));
  return bias ? blend(context, *bias, y, 1, 1) : y;
}

// Reduces the scaled rows otherwise than by adding. A row of `a` without entries gives zeros.
absl::StatusOr<Tensor> mm_reduce(Context& context, const SparseTensor& a, const Tensor& b,
                                 std::string_view name) {
  SCONCE_ASSIGN_OR_RETURN(const GroupReduction reduction, parse_group_reduction(name));
  if (reduction == GroupReduction::kSum) return mm(context, {a}, {b});
  SCONCE_RETURN_IF_ERROR(
      check_factors(a, b, a.dim() == 2 && b.dim() == 2 && a.size(1) == b.size(0)));
  SCONCE_ASSIGN_OR_RETURN(const Terms terms, terms_of(context, a, false));
  SCONCE_ASSIGN_OR_RETURN(const Tensor rows, scaled_rows(context, b, terms));
  SCONCE_ASSIGN_OR_RETURN(const Tensor index, spread_index(context, terms.groups, rows.sizes()));
  SCONCE_ASSIGN_OR_RETURN(Tensor result,
                          prim::full(context, {a.size(0), b.size(1)}, 0, b.dtype(), b.device()));
  SCONCE_RETURN_IF_ERROR(scatter_reduce(context, result, 0, index, rows, reduction, false));
  return result;
}

// The product of two strided matrices, computed only where `mask` stores anything.
absl::StatusOr<Tensor> sampled_addmm(Context& context, const SparseTensor& mask, const Tensor& a,
                                     const Tensor& b, Scalar beta, Scalar alpha) {
  SCONCE_REQUIRE(mask.layout() == Layout::kSparseCsr, "expected the CSR layout, unlike ", mask);
  SCONCE_RETURN_IF_ERROR(
      check_factors(a, b,
                    a.dim() >= 2 && b.dim() == a.dim() && a.size(-1) == b.size(-2) &&
                        a.sizes().first(a.dim() - 2) == b.sizes().first(b.dim() - 2)));
  Shape sizes = to_shape(a.sizes());
  sizes.back() = b.size(-1);
  SCONCE_REQUIRE(mask.sizes() == Ints(sizes) || mask.sizes() == Ints(sizes).last(2), "the mask ",
                 mask, " does not fit a product of shape ", sizes);
  std::vector<Tensor> parts = encoding_of(mask)->parts;
  for (Tensor& part : parts) {
    Shape each = to_shape(a.sizes().first(a.dim() - 1));
    each.back() = part.size(-1);
    SCONCE_ASSIGN_OR_RETURN(part, prim::expand(context, part, each));
    SCONCE_ASSIGN_OR_RETURN(part, prim::clone(context, part, MemoryFormat::kContiguous));
  }
  SCONCE_ASSIGN_OR_RETURN(Tensor result, make_sparse(mask.layout(), sizes, parts, false));
  SCONCE_ASSIGN_OR_RETURN(const Terms terms, terms_of(context, result, false));
  Tensor lines[] = {a, b};
  SCONCE_ASSIGN_OR_RETURN(lines[1], prim::transpose(context, b, -2, -1));
  for (int i = 0; i < 2; ++i) {
    const Shape flat = {product(lines[i].sizes().first(a.dim() - 1)), a.size(-1)};
    SCONCE_ASSIGN_OR_RETURN(lines[i], prim::reshape(context, lines[i], flat));
    SCONCE_ASSIGN_OR_RETURN(
        lines[i], prim::index_select(context, lines[i], 0, i == 0 ? terms.groups : terms.rows));
  }
  SCONCE_RETURN_IF_ERROR(prim::evaluate_into(context, Expr(lines[0]) * lines[1], lines[0]));
  SCONCE_ASSIGN_OR_RETURN(Tensor dots, prim::reduce(context, prim::Reduce::kSum, lines[0], {1}));
  SCONCE_ASSIGN_OR_RETURN(dots, blend(context, terms.factors, dots, beta, alpha));
  SCONCE_RETURN_IF_ERROR(prim::copy(context, terms.factors, dots));
  return result;
}

// The product with a dense row for each row of `a` that has entries.
absl::StatusOr<Tensor> hybrid_mm(Context& context, const SparseTensor& a, const Tensor& b) {
  SCONCE_RETURN_IF_ERROR(
      check_factors(a, b, a.dim() == 2 && b.dim() == 2 && a.size(1) == b.size(0)));
  SCONCE_ASSIGN_OR_RETURN(const Terms terms, terms_of(context, a, false));
  Entries rows{{a.size(0), b.size(1)}};
  SCONCE_ASSIGN_OR_RETURN(rows.indices, prim::unsqueeze(context, terms.groups, 0));
  SCONCE_ASSIGN_OR_RETURN(rows.values, scaled_rows(context, b, terms));
  SCONCE_ASSIGN_OR_RETURN(rows, coalesce(context, rows));
  return as_coo(rows);
}

// The same product as a matrix, with an entry for each element of those rows.
absl::StatusOr<Tensor> sparse_result_mm(Context& context, const SparseTensor& a, const Tensor& b) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor hybrid, hybrid_mm(context, a, b));
  SCONCE_ASSIGN_OR_RETURN(Entries entries, entries_of(context, hybrid));
  const Shape grid = {entries.count(), b.size(1)};
  SCONCE_ASSIGN_OR_RETURN(Tensor rows, prim::select(context, entries.indices, 0, 0));
  SCONCE_ASSIGN_OR_RETURN(rows, spread_index(context, rows, grid));
  SCONCE_ASSIGN_OR_RETURN(Tensor columns,
                          prim::sequence(context, grid[1], 0, 1, DType::kInt64, b.device()));
  SCONCE_ASSIGN_OR_RETURN(columns, prim::expand(context, columns, grid));
  SCONCE_ASSIGN_OR_RETURN(entries.indices, prim::stack(context, {rows, columns}, 0));
  SCONCE_ASSIGN_OR_RETURN(entries.indices,
                          prim::view(context, entries.indices, {2, product(grid)}));
  SCONCE_ASSIGN_OR_RETURN(entries.values, prim::reshape(context, entries.values, {product(grid)}));
  return as_coo(entries);
}

constexpr OpDef kOps[] = {
    define_op<mm>("aten::_sparse_mm(Tensor sparse, Tensor dense) -> Tensor"),
    define_op<mm_reduce>(
        "aten::_sparse_mm.reduce(Tensor sparse, Tensor dense, str reduce) -> Tensor"),
    define_op<mm>("aten::_sparse_sparse_matmul(Tensor self, Tensor other) -> Tensor"),
    define_op<addmm>("aten::_sparse_addmm(Tensor self, Tensor mat1, Tensor mat2, *, Scalar beta=1, "
                     "Scalar alpha=1) -> Tensor"),
    define_op<sampled_addmm>("aten::sparse_sampled_addmm(Tensor self, Tensor mat1, Tensor mat2, *, "
                             "Scalar beta=1, Scalar alpha=1) -> Tensor"),
    define_op<sparse_result_mm>("aten::smm(Tensor self, Tensor mat2) -> Tensor"),
    define_op<hybrid_mm>("aten::hspmm(Tensor mat1, Tensor mat2) -> Tensor"),
};

constexpr OpDef kOverrides[] = {
    define_op<matmul>("aten::matmul"),  define_op<matmul>("aten::mv"),
    define_op<mm>("aten::mm."),         define_op<mm>("aten::bmm."),
    define_op<addmm>("aten::addmm."),   define_op<addmm>("aten::addmv"),
    define_op<addmm>("aten::baddbmm."), define_op<linear>("aten::linear"),
};

}  // namespace

OpDefs product_ops() { return kOps; }
OpDefs product_overrides() { return kOverrides; }

}  // namespace sconce::ops::sparse
