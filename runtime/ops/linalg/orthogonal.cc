// QR and the singular value decomposition, from Householder reflectors with LAPACK's signs. Eigen's
// own SVDs are much slower (Jacobi) or much larger (divide and conquer) than this one.
#include <Eigen/Householder>
#include <algorithm>
#include <cmath>
#include <limits>

#include "sconce/runtime/ops/linalg/problem.h"

namespace sconce::ops::linalg {
namespace {

using Eigen::numext::conj;

template <typename T>
using Column = Eigen::Map<Eigen::Matrix<T, Eigen::Dynamic, 1>>;

// Reflector k is I - tau(k) v adjoint(v), where v is 1 at k and column k of `vectors` below that.
template <typename T>
struct Reflectors {
  // Makes the one whose adjoint clears column k below the diagonal. Returns what stays, on it.
  double make(Index k) {
    double kept = 0;
    Column<T>(&vectors(k, k), vectors.rows() - k).makeHouseholderInPlace(tau(k), kept);
    tau(k) = conj(tau(k));
    vectors(k, k) = kept;
    return kept;
  }

  // Multiplies the columns of `b` from `first` on by reflector k, or its adjoint.
  void apply(Index k, bool adjoint, Matrix<T>& b, Index first = 0) {
    const Column<T> v(&vectors(k, k) + 1, vectors.rows() - k - 1);
    const T factor = adjoint ? T(conj(tau(k))) : tau(k);
    for (Index j = first; j < b.cols(); ++j) {
      Column<T> below(&b(k, j) + 1, v.size());
      const T amount = factor * (b(k, j) + v.dot(below));
      b(k, j) -= amount;
      below -= amount * v;
    }
  }

  // The first columns of their product.
  Matrix<T> expand(Index columns) {
    Matrix<T> q = Matrix<T>::Identity(vectors.rows(), columns);
    for (Index k = tau.rows() - 1; k >= 0; --k) apply(k, false, q, k);
    return q;
  }

  Matrix<T> vectors;
  Matrix<T> tau;
};

template <typename T>
Reflectors<T> triangulate(const Problem& problem) {
  Reflectors<T> q{problem.load<T>(0)};
  q.tau.resize(std::min(q.vectors.rows(), q.vectors.cols()), 1);
  for (Index k = 0; k < q.tau.rows(); ++k) {
    q.make(k);
    q.apply(k, true, q.vectors, k + 1);
  }
  return q;
}

template <typename T>
absl::Status split_one_qr(const Problem& problem) {
  Reflectors<T> q = triangulate<T>(problem);
  if (problem.wants(0)) problem.store(0, q.expand(problem.columns_of(0)));
  Matrix<T> r = Matrix<T>::Zero(problem.rows_of(1), q.vectors.cols());
  for (Index j = 0; j < r.cols(); ++j) {
    for (Index i = 0; i <= j && i < r.rows(); ++i) r(i, j) = q.vectors(i, j);
  }
  problem.store(1, r);
  return absl::OkStatus();
}

template <typename T>
absl::Status factor_one_qr(const Problem& problem) {
  const Reflectors<T> q = triangulate<T>(problem);
  problem.store(0, q.vectors);
  problem.store(1, q.tau);
  return absl::OkStatus();
}

template <typename T>
absl::Status multiply_one(const Problem& problem) {
  Reflectors<T> q{problem.load<T>(0), problem.load<T>(1)};
  Matrix<T> b = problem.load<T>(2);
  const bool adjoint = problem.has(kAdjoint);
  const Index count = q.tau.rows();
  for (Index k = 0; k < count; ++k) q.apply(adjoint ? k : count - 1 - k, adjoint, b);
  problem.store(0, b);
  return absl::OkStatus();
}

// The plane rotation that turns (x, y) into (length, 0).
struct Rotation {
  Rotation(double x, double y) : length(std::sqrt(x * x + y * y)) {
    if (length == 0) return;
    cosine = x / length;
    sine = y / length;
  }

  void turn(double& x, double& y) const {
    const double turned = cosine * x + sine * y;
    y = cosine * y - sine * x;
    x = turned;
  }

  double length;
  double cosine = 1;
  double sine = 0;
};

// The columns of a real or complex matrix, which is empty if they are not wanted.
class Basis {
 public:
  template <typename T>
  explicit Basis(Matrix<T>& matrix)
      : data_(reinterpret_cast<double*>(matrix.data())),
        height_(matrix.rows() * (Eigen::NumTraits<T>::IsComplex ? 2 : 1)) {}

  void turn(Rotation rotation, Index one, Index other) const {
    double* __restrict x = column(one);
    double* __restrict y = column(other);
    for (Index i = 0; i < height_; ++i) rotation.turn(x[i], y[i]);
  }
  void negate(Index j) const { std::transform(column(j), column(j + 1), column(j), std::negate()); }
  void swap(Index one, Index other) const {
    std::swap_ranges(column(one), column(one + 1), column(other));
  }

 private:
  double* column(Index j) const { return data_ + j * height_; }

  double* data_;
  Index height_;
};

// Golub and Kahan's iteration on u * B * adjoint(v), where B has the diagonal `d`, has `e` above
// it, and is scaled to a norm near 1.
struct Bidiagonal {
  absl::Status diagonalize() {
    constexpr double kNegligible = std::numeric_limits<double>::epsilon();
    const auto is_negligible = [](double x) { return std::abs(x) <= kNegligible; };
    Index sweeps_left = 30 * count;
    for (Index last = count - 1; last > 0;) {
      Index first = last;
      while (first > 0 && !is_negligible(e[first - 1])) --first;
      if (first == last) {
        --last;
        continue;
      }
      SCONCE_REQUIRE(sweeps_left-- > 0, "the singular values do not converge");
      const Index hollow = std::find_if(d + first, d + last, is_negligible) - d;
      hollow < last ? clear_row(hollow, last) : sweep(first, last);
    }
    order();
    return absl::OkStatus();
  }

  // A row with nothing on the diagonal is rotated away, which splits the matrix.
  void clear_row(Index row, Index last) {
    d[row] = 0;
    double stray = std::exchange(e[row], 0);
    for (Index j = row + 1; j <= last; ++j) {
      const Rotation rotation(d[j], std::exchange(stray, 0));
      d[j] = rotation.length;
      rotation.turn(e[j], stray);
      u.turn(rotation, j, row);
    }
  }

  // Wilkinson's: the eigenvalue of the last two rows of transpose(B) * B that is nearer the corner.
  double shift(Index first, Index last) const {
    const double above = last - 1 > first ? e[last - 2] : 0;
    const double corner = d[last] * d[last] + e[last - 1] * e[last - 1];
    const double beside = d[last - 1] * e[last - 1];
    const double gap = (d[last - 1] * d[last - 1] + above * above - corner) / 2;
    return corner - beside * beside / (gap + std::copysign(std::hypot(gap, beside), gap));
  }

  void sweep(Index first, Index last) {
    Rotation right(d[first] * d[first] - shift(first, last), d[first] * e[first]);
    for (Index k = first; k < last; ++k) {
      double bulge = 0;
      right.turn(d[k], e[k]);
      right.turn(bulge, d[k + 1]);
      v.turn(right, k, k + 1);
      const Rotation left(d[k], std::exchange(bulge, 0));
      d[k] = left.length;
      left.turn(e[k], d[k + 1]);
      u.turn(left, k, k + 1);
      if (k + 1 == last) return;
      left.turn(bulge, e[k + 1]);
      right = Rotation(e[k], bulge);
      e[k] = right.length;
    }
  }

  void order() {
    for (Index k = 0; k < count; ++k) {
      if (d[k] < 0) v.negate(k);
      d[k] = std::abs(d[k]);
    }
    for (Index k = 0; k < count; ++k) {
      const Index largest = std::max_element(d + k, d + count) - d;
      if (largest == k) continue;
      std::swap(d[k], d[largest]);
      u.swap(k, largest);
      v.swap(k, largest);
    }
  }

  Index count;
  double* d;
  double* e;  // As long as `d`.
  Basis u;
  Basis v;
};

// Makes reflector k + 1 of `right` from row k of `a`, and applies it to the rows below.
template <typename T>
double clear_right_of_diagonal(Matrix<T>& a, Index k, Reflectors<T>& right) {
  const Index first = k + 1;
  for (Index j = first; j < a.cols(); ++j) right.vectors(j, first) = conj(a(k, j));
  const double kept = right.make(first);
  right.vectors(first, first) = 1;
  const Index height = a.rows() - first;
  Matrix<T> room = Matrix<T>::Zero(height, 1);
  Column<T> image(room.data(), height);
  for (Index j = first; j < a.cols(); ++j) {
    image += right.vectors(j, first) * Column<T>(&a(first, j), height);
  }
  for (Index j = first; j < a.cols(); ++j) {
    Column<T>(&a(first, j), height) -= T(right.tau(first) * conj(right.vectors(j, first))) * image;
  }
  return kept;
}

template <typename T>
absl::Status factor_one_svd(const Problem& problem) {
  Reflectors<T> left{problem.load<T>(0)};
  Matrix<T>& a = left.vectors;
  SCONCE_REQUIRE(a.allFinite(), "the matrix has non-finite values, and so no singular values");
  const bool is_wide = a.rows() < a.cols();
  if (is_wide) a = Matrix<T>(a.adjoint());
  const double largest = a.size() > 0 ? a.cwiseAbs().maxCoeff() : 0;
  const double scale = std::max(largest, std::numeric_limits<double>::min());
  a *= 1 / scale;

  const Index n = a.cols();
  left.tau.resize(n, 1);
  Reflectors<T> right{Matrix<T>::Zero(n, n), Matrix<T>::Zero(n, 1)};
  Matrix<double> values(n, 1);
  Matrix<double> above(n, 1);
  for (Index k = 0; k < n; ++k) {
    values(k) = left.make(k);
    left.apply(k, true, a, k + 1);
    above(k) = k + 1 < n ? clear_right_of_diagonal(a, k, right) : 0;
  }

  Matrix<T> u;
  Matrix<T> v;
  if (problem.wants(0)) {
    u = left.expand(is_wide ? problem.rows_of(2) : problem.columns_of(0));
    v = right.expand(n);
  }
  SCONCE_RETURN_IF_ERROR(
      Bidiagonal{n, values.data(), above.data(), Basis(u), Basis(v)}.diagonalize());
  values *= scale;
  problem.store(0, is_wide ? v : u);
  problem.store(1, values);
  problem.store(2, Matrix<T>((is_wide ? u : v).adjoint()));
  return absl::OkStatus();
}

template <typename T>
absl::Status copy_second(const Problem& problem) {
  problem.store(0, problem.load<T>(1));
  return absl::OkStatus();
}

}  // namespace

absl::Status adopt_pseudo_inverse(Context& context, const Launch& launch) {
  return solve_each(context, launch, copy_second<double>, copy_second<Complex>);
}

absl::Status factor_qr(Context& context, const Launch& launch) {
  return solve_each(context, launch, factor_one_qr<double>, factor_one_qr<Complex>);
}

absl::Status split_qr(Context& context, const Launch& launch) {
  return solve_each(context, launch, split_one_qr<double>, split_one_qr<Complex>);
}

absl::Status multiply_q(Context& context, const Launch& launch) {
  return solve_each(context, launch, multiply_one<double>, multiply_one<Complex>);
}

absl::Status factor_svd(Context& context, const Launch& launch) {
  return solve_each(context, launch, factor_one_svd<double>, factor_one_svd<Complex>);
}

}  // namespace sconce::ops::linalg
