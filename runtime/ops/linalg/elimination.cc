// LU, Cholesky and LDL. PyTorch's operators expose LAPACK's packed factors, pivots and `info`, also
// for matrices that are singular or not square, and Eigen's classes do not give those.
#include <algorithm>
#include <cmath>

#include "sconce/runtime/ops/linalg/problem.h"

namespace sconce::ops::linalg {
namespace {

using Eigen::numext::conj;
using Eigen::numext::real;
using Pivots = Matrix<double>;

// What LAPACK compares to choose a pivot.
double weight(double x) { return std::abs(x); }
double weight(Complex x) { return std::abs(x.real()) + std::abs(x.imag()); }

template <typename T>
Index heaviest_row(const Matrix<T>& a, Index column, Index first) {
  Index best = first;
  for (Index row = first + 1; row < a.rows(); ++row) {
    if (weight(a(row, column)) > weight(a(best, column))) best = row;
  }
  return best;
}

template <typename T>
[[gnu::noinline]] void swap_rows(Matrix<T>& a, Index one, Index other) {
  if (one != other && a.cols() > 0) a.row(one).swap(a.row(other));
}

// The inner loop of every elimination.
template <typename T>
[[gnu::noinline]] void subtract_multiple(T* __restrict y, T factor, const T* __restrict x,
                                         Index count) {
  for (Index i = 0; i < count; ++i) y[i] -= factor * x[i];
}

absl::Status report_zero_pivot(const Problem& problem, int output, Index info) {
  problem.store_number(output, static_cast<double>(info));
  SCONCE_REQUIRE(info == 0 || !problem.has(kChecks), "the matrix is singular: pivot ", info,
                 " is zero. The operator's _ex form reports that without failing");
  return absl::OkStatus();
}

// Returns LAPACK's `info`.
template <typename T>
Index eliminate(Matrix<T>& a, Pivots& pivots) {
  pivots.resize(std::min(a.rows(), a.cols()), 1);
  Index info = 0;
  for (Index k = 0; k < pivots.rows(); ++k) {
    const Index best = heaviest_row(a, k, k);
    pivots(k) = static_cast<double>(best + 1);
    if (a(best, k) == T(0)) {
      if (info == 0) info = k + 1;
      continue;
    }
    swap_rows(a, k, best);
    const Index below = a.rows() - k - 1;
    for (Index row = k + 1; row < a.rows(); ++row) a(row, k) /= a(k, k);
    for (Index j = k + 1; j < a.cols(); ++j) {
      subtract_multiple(&a(k, j) + 1, a(k, j), &a(k, k) + 1, below);
    }
  }
  return info;
}

// Solves with one triangle of `a`, in place.
template <typename T>
void substitute(const Matrix<T>& a, bool is_upper, bool has_unit_diagonal, Matrix<T>& b) {
  const Index n = a.rows();
  for (Index j = 0; j < b.cols() && n > 0; ++j) {
    for (Index step = 0; step < n; ++step) {
      const Index k = is_upper ? n - 1 - step : step;
      if (!has_unit_diagonal) b(k, j) /= a(k, k);
      const Index first = is_upper ? 0 : k + 1;
      subtract_multiple(&b(0, j) + first, b(k, j), &a(0, k) + first, n - 1 - step);
    }
  }
}

absl::StatusOr<Pivots> load_pivots(const Problem& problem, Index rows) {
  Pivots pivots = problem.load<double>(1);
  for (Index k = 0; k < pivots.rows(); ++k) {
    SCONCE_REQUIRE(pivots(k) >= 1 && pivots(k) <= static_cast<double>(rows),
                   "the pivots must be from 1 to ", rows, ", as lu_factor gives them");
  }
  return pivots;
}

Index row_of(double pivot) { return static_cast<Index>(std::abs(pivot)) - 1; }

template <typename T>
void undo_exchanges(const Pivots& pivots, Matrix<T>& b) {
  for (Index k = pivots.rows() - 1; k >= 0; --k) swap_rows(b, k, row_of(pivots(k)));
}

template <typename T>
void solve_factored(const Matrix<T>& lu, const Pivots& pivots, Matrix<T>& b) {
  for (Index k = 0; k < pivots.rows(); ++k) swap_rows(b, k, row_of(pivots(k)));
  substitute(lu, /*is_upper=*/false, /*has_unit_diagonal=*/true, b);
  substitute(lu, /*is_upper=*/true, /*has_unit_diagonal=*/false, b);
}

template <typename T>
absl::Status factor_one_lu(const Problem& problem) {
  Matrix<T> a = problem.load<T>(0);
  Pivots pivots;
  const Index info = eliminate(a, pivots);
  problem.store(0, a);
  problem.store(1, pivots);
  return report_zero_pivot(problem, 2, info);
}

absl::Status unpack_one(const Problem& problem) {
  const Index n = problem.columns_of(0);
  SCONCE_ASSIGN_OR_RETURN(const Pivots pivots, load_pivots(problem, n));
  Matrix<double> permutation = Matrix<double>::Identity(n, n);
  undo_exchanges(pivots, permutation);
  problem.store(0, permutation);
  return absl::OkStatus();
}

template <typename T>
absl::Status solve_one_with_lu(const Problem& problem) {
  const Matrix<T> lu = problem.load<T>(0);
  SCONCE_ASSIGN_OR_RETURN(const Pivots pivots, load_pivots(problem, lu.rows()));
  Matrix<T> b = problem.load<T>(2);
  if (problem.has(kAdjoint)) {
    const Matrix<T> turned = lu.adjoint();
    substitute(turned, /*is_upper=*/false, /*has_unit_diagonal=*/false, b);
    substitute(turned, /*is_upper=*/true, /*has_unit_diagonal=*/true, b);
    undo_exchanges(pivots, b);
  } else {
    solve_factored(lu, pivots, b);
  }
  problem.store(0, b);
  return absl::OkStatus();
}

template <typename T>
absl::Status solve_one(const Problem& problem) {
  Matrix<T> a = problem.load<T>(0);
  Matrix<T> b = problem.load<T>(1);
  Pivots pivots;
  const Index info = eliminate(a, pivots);
  solve_factored(a, pivots, b);
  problem.store(0, b);
  return report_zero_pivot(problem, 1, info);
}

template <typename T>
absl::Status one_determinant(const Problem& problem) {
  Matrix<T> a = problem.load<T>(0);
  Pivots pivots;
  eliminate(a, pivots);
  T value = 1;
  T sign = 1;
  double logarithm = 0;
  for (Index k = 0; k < a.rows(); ++k) {
    const T factor = row_of(pivots(k)) == k ? a(k, k) : -a(k, k);
    value *= factor;
    if (!problem.wants(1)) continue;
    const double size = std::abs(factor);
    sign *= size > 0 ? (std::isinf(size) ? T(real(factor) < 0 ? -1 : 1) : factor / size) : T(0);
    logarithm += std::log(size);
  }
  problem.store_number(0, value);
  problem.store_number(1, sign);
  problem.store_number(2, logarithm);
  return absl::OkStatus();
}

template <typename T>
absl::Status solve_one_triangular(const Problem& problem) {
  Matrix<T> b = problem.load<T>(1);
  substitute(problem.load<T>(0), problem.has(kUpper), problem.has(kUnitDiagonal), b);
  problem.store(0, b);
  return absl::OkStatus();
}

template <typename T>
absl::Status factor_one_cholesky(const Problem& problem) {
  Matrix<T> a = problem.load<T>(0);
  const Index n = a.rows();
  Index info = 0;
  for (Index k = 0; k < n; ++k) {
    std::fill_n(&a(0, k), k, T(0));
    if (info != 0) continue;
    for (Index j = 0; j < k; ++j) subtract_multiple(&a(k, k), T(conj(a(k, j))), &a(k, j), n - k);
    if (!(real(a(k, k)) > 0)) {
      info = k + 1;
      continue;
    }
    const double root = std::sqrt(real(a(k, k)));
    a(k, k) = root;
    for (Index row = k + 1; row < n; ++row) a(row, k) /= root;
  }
  problem.store(0, a);
  problem.store_number(1, static_cast<double>(info));
  SCONCE_REQUIRE(info == 0 || !problem.has(kChecks),
                 "the matrix is not positive-definite, because its leading minor of order ", info,
                 " is not. Add a small multiple of the identity, or use cholesky_ex");
  return absl::OkStatus();
}

// A symmetric or Hermitian matrix, of which the lower triangle is stored.
template <typename T>
struct Symmetric {
  T mirror(T x) const { return is_hermitian ? T(conj(x)) : x; }
  T at(Index row, Index column) const {
    return row >= column ? lower(row, column) : mirror(lower(column, row));
  }

  // Solves with the diagonal block of two rows at `k`.
  void divide_pair(Index k, T& x, T& y) const {
    const T determinant = at(k, k) * at(k + 1, k + 1) - at(k, k + 1) * at(k + 1, k);
    const T first = (at(k + 1, k + 1) * x - at(k, k + 1) * y) / determinant;
    y = (at(k, k) * y - at(k + 1, k) * x) / determinant;
    x = first;
  }

  // Exchanges rows and columns `p` and `q`, with p < q, in the part that starts at `k`.
  void exchange(Index k, Index p, Index q) {
    for (Index j = k; j < p; ++j) std::swap(lower(p, j), lower(q, j));
    for (Index i = p + 1; i < q; ++i) lower(i, p) = mirror(std::exchange(lower(q, i), at(p, i)));
    for (Index i = q + 1; i < lower.rows(); ++i) std::swap(lower(i, p), lower(i, q));
    std::swap(lower(p, p), lower(q, q));
    lower(q, p) = mirror(lower(q, p));
  }

  Matrix<T> lower;
  bool is_hermitian;
};

struct Block {
  Index size;
  Index row;  // What becomes its last row.
};

// Bunch and Kaufman's rule.
template <typename T>
Block choose_block(const Symmetric<T>& a, Index k) {
  const double threshold = (1 + std::sqrt(17.0)) / 8;
  if (k + 1 == a.lower.rows()) return {1, k};
  const Index row = heaviest_row(a.lower, k, k + 1);
  const double own = weight(a.at(k, k));
  const double in_column = weight(a.at(row, k));
  if (!(own < threshold * in_column)) return {1, k};
  double in_row = 0;
  for (Index j = k; j < a.lower.rows(); ++j) {
    if (j != row) in_row = std::max(in_row, weight(a.at(row, j)));
  }
  if (own >= threshold * in_column * (in_column / in_row)) return {1, k};
  return {weight(a.at(row, row)) >= threshold * in_row ? 1 : 2, row};
}

template <typename T>
void eliminate_block(Symmetric<T>& a, Index k, Index size) {
  const Index n = a.lower.rows();
  for (Index j = k + size; j < n; ++j) {
    T factors[] = {a.at(k, j), a.at(k + size - 1, j)};
    if (size == 1) factors[0] /= a.at(k, k);
    if (size == 2) a.divide_pair(k, factors[0], factors[1]);
    for (Index i = 0; i < size; ++i) {
      subtract_multiple(&a.lower(j, j), factors[i], &a.lower(j, k + i), n - j);
      a.lower(j, k + i) = a.mirror(factors[i]);
    }
  }
}

template <typename T>
absl::Status factor_one_ldl(const Problem& problem) {
  Symmetric<T> a{problem.load<T>(0), problem.has(kHermitian)};
  const Index n = a.lower.rows();
  for (Index k = 0; k < n; ++k) std::fill_n(&a.lower(0, k), k, T(0));
  Pivots pivots(n, 1);
  Index info = 0;
  for (Index k = 0; k < n;) {
    const auto [size, row] = choose_block(a, k);
    if (row != k + size - 1) a.exchange(k, k + size - 1, row);
    pivots(k) = pivots(k + size - 1) = static_cast<double>(size == 1 ? row + 1 : -row - 1);
    if (size == 2 || a.at(k, k) != T(0)) {
      eliminate_block(a, k, size);
    } else if (info == 0) {
      info = k + 1;
    }
    k += size;
  }
  problem.store(0, a.lower);
  problem.store(1, pivots);
  return report_zero_pivot(problem, 2, info);
}

// Applies the inverse of L and then of D, a block at a time, and the adjoint on the way back.
template <typename T>
void solve_column(const Symmetric<T>& a, const Pivots& pivots, T* x) {
  const Index n = a.lower.rows();
  for (Index k = 0; k < n;) {
    const Index end = k + (pivots(k) > 0 ? 1 : 2);
    std::swap(x[end - 1], x[row_of(pivots(k))]);
    for (Index i = k; i < end; ++i) subtract_multiple(x + end, x[i], &a.lower(0, i) + end, n - end);
    if (end == k + 1) x[k] /= a.at(k, k);
    if (end == k + 2) a.divide_pair(k, x[k], x[k + 1]);
    k = end;
  }
  for (Index end = n; end > 0;) {
    const Index k = end - (pivots(end - 1) > 0 ? 1 : 2);
    for (Index i = k; i < end; ++i) {
      for (Index j = end; j < n; ++j) x[i] -= a.at(i, j) * x[j];
    }
    std::swap(x[end - 1], x[row_of(pivots(k))]);
    end = k;
  }
}

template <typename T>
absl::Status solve_one_with_ldl(const Problem& problem) {
  const Symmetric<T> a{problem.load<T>(0), problem.has(kHermitian)};
  const Pivots pivots = problem.load<double>(1);
  const Index n = pivots.rows();
  for (Index k = 0; k<n; k += pivots(k)> 0 ? 1 : 2) {
    SCONCE_REQUIRE(pivots(k) != 0 && std::abs(pivots(k)) <= static_cast<double>(n) &&
                       (pivots(k) > 0 || (k + 1 < n && pivots(k + 1) == pivots(k))),
                   "the pivots must be as ldl_factor gives them");
  }
  Matrix<T> b = problem.load<T>(2);
  for (Index j = 0; j < b.cols(); ++j) solve_column(a, pivots, b.data() + j * n);
  problem.store(0, b);
  return absl::OkStatus();
}

}  // namespace

absl::Status factor_lu(Context& context, const Launch& launch) {
  return solve_each(context, launch, factor_one_lu<double>, factor_one_lu<Complex>);
}

absl::Status unpack_pivots(Context& context, const Launch& launch) {
  return solve_each(context, launch, unpack_one, unpack_one);
}

absl::Status solve_with_lu(Context& context, const Launch& launch) {
  return solve_each(context, launch, solve_one_with_lu<double>, solve_one_with_lu<Complex>);
}

absl::Status solve_general(Context& context, const Launch& launch) {
  return solve_each(context, launch, solve_one<double>, solve_one<Complex>);
}

absl::Status determinant(Context& context, const Launch& launch) {
  return solve_each(context, launch, one_determinant<double>, one_determinant<Complex>);
}

absl::Status solve_triangular(Context& context, const Launch& launch) {
  return solve_each(context, launch, solve_one_triangular<double>, solve_one_triangular<Complex>);
}

absl::Status factor_cholesky(Context& context, const Launch& launch) {
  return solve_each(context, launch, factor_one_cholesky<double>, factor_one_cholesky<Complex>);
}

absl::Status factor_ldl(Context& context, const Launch& launch) {
  return solve_each(context, launch, factor_one_ldl<double>, factor_one_ldl<Complex>);
}

absl::Status solve_with_ldl(Context& context, const Launch& launch) {
  return solve_each(context, launch, solve_one_with_ldl<double>, solve_one_with_ldl<Complex>);
}

}  // namespace sconce::ops::linalg
