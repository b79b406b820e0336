#include "sconce/runtime/ops/linalg/derivatives.h"

#include "sconce/devices/prim/assemble.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/expr.h"
#include "sconce/devices/prim/matmul.h"
#include "sconce/devices/prim/view.h"
#include "sconce/runtime/ops/linalg/factor_derivatives.h"
#include "sconce/runtime/ops/linalg/matrices.h"

namespace sconce::ops::linalg {
namespace {

using prim::Expr;
using Results = absl::Span<Tensor>;

int options_of(const Launch& launch) {
  return static_cast<int>(launch.as<prim::HostRoutine>()->ints[0]);
}

// For each element of a square matrix, its row less its column.
absl::StatusOr<Tensor> depth_below_diagonal(Context& context, const Tensor& a) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor columns,
                          prim::sequence(context, a.size(-1), 0, 1, DType::kInt64, a.device()));
  SCONCE_ASSIGN_OR_RETURN(const Tensor rows, prim::unsqueeze(context, columns, 1));
  return prim::evaluate(context, Expr(rows) - columns);
}

// left @ middle @ adjoint(right), where an undefined `middle` is left out.
absl::StatusOr<Tensor> sandwich(Context& context, const Tensor& left, const Tensor& middle,
                                const Tensor& right) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor turned, adjoint(context, right));
  SCONCE_ASSIGN_OR_RETURN(const Tensor product,
                          middle.defined() ? prim::matmul(context, left, middle) : left);
  return prim::matmul(context, product, turned);
}

absl::Status of_solution(Context& context, const Launch& launch, Tensors g, Results results) {
  const bool is_triangular = launch.as<prim::HostRoutine>()->function == solve_triangular;
  const int options = options_of(launch);
  SCONCE_ASSIGN_OR_RETURN(const Tensor turned, adjoint(context, launch.inputs[0]));
  SCONCE_ASSIGN_OR_RETURN(
      results[1], is_triangular
                      ? run_solver(context, solve_triangular, options ^ kUpper, turned, {}, g[0])
                      : run_solver(context, solve_general, 0, turned, {}, g[0]));
  SCONCE_ASSIGN_OR_RETURN(const Tensor outer, sandwich(context, results[1], {}, launch.outputs[0]));
  Expr slope = -Expr(outer);
  if (is_triangular) {
    SCONCE_ASSIGN_OR_RETURN(Tensor is_read, depth_below_diagonal(context, outer));
    const Expr inwards = Expr(is_read) * ((options & kUpper) != 0 ? -1 : 1);
    SCONCE_ASSIGN_OR_RETURN(
        is_read, prim::evaluate(context, inwards >= ((options & kUnitDiagonal) != 0 ? 1 : 0)));
    slope = where(is_read, slope, 0);
  }
  SCONCE_ASSIGN_OR_RETURN(results[0], prim::evaluate(context, slope));
  return absl::OkStatus();
}

absl::Status of_determinant(Context& context, const Launch& launch, Tensors g, Results results) {
  const Tensor& a = launch.inputs[0];
  Expr factor = 0;
  if (g[0].defined()) factor = prim::conj(launch.outputs[0]) * g[0];
  if (g[1].defined() && is_complex(a.dtype())) {
    factor = factor + imag(prim::conj(launch.outputs[1]) * g[1]) * Scalar::complex(0, 1);
  }
  if (g[2].defined()) factor = factor + g[2];
  if (!g[0].defined() && !g[2].defined() && !is_complex(a.dtype())) return absl::OkStatus();
  SCONCE_ASSIGN_OR_RETURN(Tensor scale, prim::evaluate(context, factor.to(a.dtype())));
  SCONCE_ASSIGN_OR_RETURN(scale, prim::reshape(context, scale, joined(batch_of(a), {1, 1})));
  SCONCE_ASSIGN_OR_RETURN(const Tensor turned, adjoint(context, a));
  SCONCE_ASSIGN_OR_RETURN(const auto inverse, invert(context, turned, true));
  SCONCE_ASSIGN_OR_RETURN(results[0], prim::evaluate(context, Expr(inverse[0]) * scale));
  return absl::OkStatus();
}

// As in PyTorch, here and for eigenvalues, the matrix counts as Hermitian and so is its gradient.
absl::Status of_cholesky(Context& context, const Launch& launch, Tensors g, Results results) {
  const bool is_upper = (options_of(launch) & kUpper) != 0;
  SCONCE_ASSIGN_OR_RETURN(const Tensor other_side, adjoint(context, launch.outputs[0]));
  const Tensor& upper = is_upper ? launch.outputs[0] : other_side;
  SCONCE_ASSIGN_OR_RETURN(Tensor x, is_upper ? adjoint(context, g[0]) : g[0]);
  SCONCE_ASSIGN_OR_RETURN(x, prim::matmul(context, upper, x));
  SCONCE_ASSIGN_OR_RETURN(const Tensor mirrored, adjoint(context, x));
  SCONCE_ASSIGN_OR_RETURN(const Tensor depth, depth_below_diagonal(context, x));
  SCONCE_ASSIGN_OR_RETURN(const Tensor is_lower, prim::evaluate(context, Expr(depth) > 0));
  const Expr hermitian = prim::where(is_lower, x, prim::where(depth, mirrored, prim::real(x)));
  SCONCE_ASSIGN_OR_RETURN(x, prim::evaluate(context, hermitian * 0.5));
  for (int side = 0; side < 2; ++side) {
    SCONCE_ASSIGN_OR_RETURN(x, run_solver(context, solve_triangular, kUpper, upper, {}, x));
    SCONCE_ASSIGN_OR_RETURN(x, adjoint(context, x));
  }
  results[0] = x;
  return absl::OkStatus();
}

absl::Status of_eigenproblem(Context& context, const Launch& launch, Tensors g, Results results) {
  std::array<Tensor, 2> found = {launch.outputs[0], launch.outputs[1]};
  if (!found[1].defined()) {
    SCONCE_ASSIGN_OR_RETURN(
        found, eigh(context, launch.inputs[0], (options_of(launch) & kUpper) != 0, true));
  }
  const auto& [values, vectors] = found;
  SCONCE_ASSIGN_OR_RETURN(const Tensor depth, depth_below_diagonal(context, vectors));
  Expr on_diagonal = 0;
  Expr elsewhere = 0;
  if (g[0].defined()) {
    SCONCE_ASSIGN_OR_RETURN(on_diagonal, prim::unsqueeze(context, g[0], -2));
  }
  if (g[1].defined()) {
    SCONCE_ASSIGN_OR_RETURN(Tensor turning, adjoint(context, vectors));
    SCONCE_ASSIGN_OR_RETURN(turning, prim::matmul(context, turning, g[1]));
    SCONCE_ASSIGN_OR_RETURN(const Tensor mirrored, adjoint(context, turning));
    SCONCE_ASSIGN_OR_RETURN(const Tensor across, prim::unsqueeze(context, values, -2));
    SCONCE_ASSIGN_OR_RETURN(const Tensor down, prim::unsqueeze(context, values, -1));
    elsewhere = (Expr(turning) - mirrored) * 0.5 / (Expr(across) - down);
  }
  SCONCE_ASSIGN_OR_RETURN(
      const Tensor middle,
      prim::evaluate(context, where(depth, elsewhere, on_diagonal).to(vectors.dtype())));
  SCONCE_ASSIGN_OR_RETURN(results[0], sandwich(context, vectors, middle, vectors));
  return absl::OkStatus();
}

// It is the corner of the exponential of [[adjoint(A), G], [0, adjoint(A)]].
absl::Status of_exponential(Context& context, const Launch& launch, Tensors g, Results results) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor a, adjoint(context, launch.inputs[0]));
  const int64_t n = a.size(-1);
  SCONCE_ASSIGN_OR_RETURN(const Tensor top, prim::cat(context, {a, g[0]}, -1));
  SCONCE_ASSIGN_OR_RETURN(const Tensor bottom, prim::pad(context, a, {n, 0}));
  SCONCE_ASSIGN_OR_RETURN(const Tensor blocks, prim::cat(context, {top, bottom}, -2));
  SCONCE_ASSIGN_OR_RETURN(Tensor power, new_matrices(context, a, 2 * n, 2 * n));
  SCONCE_RETURN_IF_ERROR(run_routine(context, exponential, 0, {blocks}, {power}));
  SCONCE_ASSIGN_OR_RETURN(power, prim::narrow(context, power, -2, 0, n));
  SCONCE_ASSIGN_OR_RETURN(results[0], prim::narrow(context, power, -1, n, n));
  return absl::OkStatus();
}

constexpr prim::HostRoutine kRoutines[] = {
    {.name = "solve", .function = solve_general, .derivative = of_solution},
    {.name = "triangular solve", .function = solve_triangular, .derivative = of_solution},
    {.name = "determinant", .function = determinant, .derivative = of_determinant},
    {.name = "Cholesky", .function = factor_cholesky, .derivative = of_cholesky},
    {.name = "Hermitian eigenproblem", .function = hermitian_eigen, .derivative = of_eigenproblem},
    {.name = "SVD", .function = factor_svd, .derivative = of_svd},
    {.name = "pseudo-inverse", .function = adopt_pseudo_inverse, .derivative = of_pseudo_inverse},
    {.name = "matrix exponential", .function = exponential, .derivative = of_exponential},
    {.name = "general eigenproblem",
     .function = general_eigen,
     .derivative = of_general_eigenproblem},
    {.name = "LU", .function = factor_lu, .derivative = of_lu},
    {.name = "LU solve", .function = solve_with_lu, .derivative = of_lu_solution},
    {.name = "LDL", .function = factor_ldl},
    {.name = "LDL solve", .function = solve_with_ldl},
    {.name = "QR", .function = split_qr, .derivative = of_qr},
    {.name = "QR as reflectors", .function = factor_qr},
    {.name = "product of reflectors", .function = multiply_q},
    {.name = "permutation of pivots",
     .function = unpack_pivots,
     .derivative = [](Context&, const Launch&, Tensors, Results) { return absl::OkStatus(); }},
};

}  // namespace

prim::HostRoutine describe_routine(Routine function, int options) {
  prim::HostRoutine routine = {"linalg", function};
  for (const prim::HostRoutine& known : kRoutines) {
    if (known.function == function) routine = known;
  }
  routine.ints[0] = options;
  return routine;
}

}  // namespace sconce::ops::linalg
