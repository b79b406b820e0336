// One member of a routine's batch, and the loop over all of them.
#ifndef SCONCE_RUNTIME_OPS_LINALG_PROBLEM_H_
#define SCONCE_RUNTIME_OPS_LINALG_PROBLEM_H_

#include <Eigen/Core>
#include <complex>

#include "sconce/devices/status.h"
#include "sconce/runtime/ops/linalg/routines.h"

namespace sconce::ops::linalg {

using Complex = std::complex<double>;
using Eigen::Index;

template <typename T>
using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;

// After the batch, a tensor with one dimension is a column, and one with none is 1 by 1.
class Problem {
 public:
  Problem(const Launch& launch, int64_t position) : launch_(launch), position_(position) {}

  bool has(Option option) const;
  bool wants(int output) const { return launch_.outputs[output].defined(); }
  Index rows_of(int output) const { return launch_.outputs[output].size(-2); }
  Index columns_of(int output) const { return launch_.outputs[output].size(-1); }

  template <typename T>
  Matrix<T> load(int input) const {
    const Place place = locate(launch_.inputs[input]);
    Matrix<T> matrix(place.rows, place.columns);
    place.read(matrix.data());
    return matrix;
  }

  // `matrix` has the output's shape.
  template <typename T>
  void store(int output, const Matrix<T>& matrix) const {
    if (wants(output)) locate(launch_.outputs[output]).write(matrix.data());
  }
  void store_number(int output, Complex value) const {
    if (wants(output)) locate(launch_.outputs[output]).write(&value);
  }

 private:
  // A matrix inside a tensor. The other side of each copy is column-major.
  struct Place {
    void read(double* to) const;
    void read(Complex* to) const;
    void write(const double* from) const;
    void write(const Complex* from) const;

    char* data;
    DType dtype;
    int64_t rows;
    int64_t columns;
    int64_t row_bytes;
    int64_t column_bytes;
  };

  Place locate(const Tensor& tensor) const;

  const Launch& launch_;
  int64_t position_;
};

using Solver = absl::Status (*)(const Problem& problem);

// Picks the solver by the dtype of inputs[0]. Of several errors, returns the first in the batch.
absl::Status solve_each(Context& context, const Launch& launch, Solver real, Solver complex);

}  // namespace sconce::ops::linalg

#endif  // SCONCE_RUNTIME_OPS_LINALG_PROBLEM_H_
