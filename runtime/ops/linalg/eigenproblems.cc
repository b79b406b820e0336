// Eigenvalues, eigenvectors and the matrix exponential.
#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>

#include "sconce/runtime/ops/linalg/problem.h"

namespace sconce::ops::linalg {
namespace {

absl::Status check_converged(Eigen::ComputationInfo outcome) {
  SCONCE_REQUIRE(outcome == Eigen::Success,
                 "the eigenvalues do not converge; the matrix may have "
                 "non-finite values");
  return absl::OkStatus();
}

template <typename T>
absl::Status one_hermitian_eigen(const Problem& problem) {
  Matrix<T> a = problem.load<T>(0);
  if (problem.has(kUpper)) a = Matrix<T>(a.adjoint());
  const Eigen::SelfAdjointEigenSolver<Matrix<T>> solver(
      a, problem.wants(1) ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
  SCONCE_RETURN_IF_ERROR(check_converged(solver.info()));
  problem.store(0, Matrix<double>(solver.eigenvalues()));
  if (problem.wants(1)) problem.store(1, solver.eigenvectors());
  return absl::OkStatus();
}

// As in LAPACK, the largest element of each complex vector is made real.
void fix_phases(Matrix<Complex>& vectors) {
  const auto is_smaller = [](Complex a, Complex b) { return std::norm(a) < std::norm(b); };
  for (Index j = 0; j < vectors.cols(); ++j) {
    Complex* begin = &vectors(0, j);
    Complex* end = begin + vectors.rows();
    Complex* largest = std::max_element(begin, end, is_smaller);
    if (largest->imag() == 0) continue;
    const Complex turn = std::conj(*largest) / std::abs(*largest);
    std::for_each(begin, end, [turn](Complex& x) { x *= turn; });
    largest->imag(0);
  }
}

// The real solver gives exact conjugate pairs, with the positive imaginary part first.
template <typename T>
absl::Status one_general_eigen(const Problem& problem) {
  using General = std::conditional_t<std::is_same_v<T, double>, Eigen::EigenSolver<Matrix<double>>,
                                     Eigen::ComplexEigenSolver<Matrix<Complex>>>;
  const Matrix<T> a = problem.load<T>(0);
  SCONCE_REQUIRE(a.allFinite(), "the matrix has non-finite values, and so no eigenvalues");
  const General solver(a, problem.wants(1));
  SCONCE_RETURN_IF_ERROR(check_converged(solver.info()));
  problem.store(0, Matrix<Complex>(solver.eigenvalues()));
  if (!problem.wants(1)) return absl::OkStatus();
  Matrix<Complex> vectors = solver.eigenvectors();
  fix_phases(vectors);
  problem.store(1, vectors);
  return absl::OkStatus();
}

template <typename T>
[[gnu::noinline]] Matrix<T> multiply(const Matrix<T>& a, const Matrix<T>& b) {
  return a * b;
}

// Halves the matrix until Taylor's series is exact in float64, and squares the sum as often.
template <typename T>
absl::Status one_exponential(const Problem& problem) {
  constexpr int kTerms = 14;  // Enough for a norm of 1/2.
  Matrix<T> a = problem.load<T>(0);
  const double norm = a.cwiseAbs().colwise().sum().maxCoeff();
  if (!a.allFinite() || !std::isfinite(norm)) {
    a.setConstant(std::numeric_limits<double>::quiet_NaN());
    problem.store(0, a);
    return absl::OkStatus();
  }
  const int halvings = norm > 0.5 ? std::ilogb(norm) + 2 : 0;
  a *= std::ldexp(1.0, -halvings);
  Matrix<T> sum = a;
  for (int term = kTerms; term > 0; --term) {
    if (term < kTerms) sum = multiply(a, sum);
    sum *= 1.0 / term;
    for (Index k = 0; k < a.rows(); ++k) sum(k, k) += 1;
  }
  for (int i = 0; i < halvings; ++i) sum = multiply(sum, sum);
  problem.store(0, sum);
  return absl::OkStatus();
}

}  // namespace

absl::Status hermitian_eigen(Context& context, const Launch& launch) {
  return solve_each(context, launch, one_hermitian_eigen<double>, one_hermitian_eigen<Complex>);
}

absl::Status general_eigen(Context& context, const Launch& launch) {
  return solve_each(context, launch, one_general_eigen<double>, one_general_eigen<Complex>);
}

absl::Status exponential(Context& context, const Launch& launch) {
  return solve_each(context, launch, one_exponential<double>, one_exponential<Complex>);
}

}  // namespace sconce::ops::linalg
