// All that the GPU backend asks of a vendor's libraries.
#ifndef SCONCE_DEVICES_GPU_DRIVERS_LIBRARIES_H_
#define SCONCE_DEVICES_GPU_DRIVERS_LIBRARIES_H_

#include <cstddef>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "sconce/devices/dtype.h"
#include "sconce/devices/shape.h"

namespace sconce::gpu {

// A byte of a device's memory. Adding to it moves within its block, and 0 is no byte at all.
using Address = uint64_t;

// y = a @ b + bias + residual, for each of a run of matrices. y is contiguous. Steps count
// elements.
struct Product {
  struct Operand {
    Address first;
    int64_t matrix_step;
    int64_t row_step;
    int64_t column_step;
  };

  DType dtype;
  int64_t matrices;
  int64_t m;
  int64_t n;
  int64_t k;
  Operand a;
  Operand b;
  Address y;
  DType result_dtype;  // The same, or float32 for a plain product of 16-bit floats.
  bool allows_tf32;
  Address bias = 0;  // A contiguous row for each matrix.
  int64_t bias_step = 0;
  Address residual = 0;  // It lies as y does, and may be y.
};

// y = relu(convolution(x, weight) + bias + residual), over two or three axes. All are dense in one
// layout. Without a bias there is no residual or ReLU either.
struct DenseConvolution {
  DType dtype;
  bool is_channels_last;
  Shape x_sizes;
  Shape weight_sizes;
  Shape y_sizes;
  Shape stride;
  Shape padding;
  Shape dilation;
  int64_t groups;
  bool allows_tf32;
  bool is_transposed = false;  // Then it has no bias.
  Address x = 0;
  Address weight = 0;
  Address y = 0;
  Address bias = 0;
  Address residual = 0;
  bool has_relu = false;
};

// Lends memory for one launch, or returns 0.
using Workspace = absl::FunctionRef<Address(size_t bytes)>;

// Each launch may be declined, even after a yes to the question before it. The caller then uses a
// kernel of its own.
class Libraries {
 public:
  // These look only at the dtypes, sizes and steps.
  virtual bool can_multiply(const Product& product) = 0;
  virtual bool can_convolve(const DenseConvolution& convolution) = 0;

  virtual bool multiply(const Product& product, Workspace workspace) = 0;
  virtual bool convolve(const DenseConvolution& convolution, Workspace workspace) = 0;

 protected:
  ~Libraries() = default;
};

}  // namespace sconce::gpu

#endif  // SCONCE_DEVICES_GPU_DRIVERS_LIBRARIES_H_
