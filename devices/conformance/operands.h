#ifndef SCONCE_DEVICES_CONFORMANCE_OPERANDS_H_
#define SCONCE_DEVICES_CONFORMANCE_OPERANDS_H_

#include <cstdint>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "sconce/devices/tensor.h"

namespace sconce::conformance {

// How an operand lies in memory.
enum class Arrangement : uint8_t {
  kContiguous,
  kPermuted,  // Dense, and transposed or channels-last.
  kStrided,   // Column-major, with gaps and an offset.
};

std::string_view to_string(Arrangement arrangement);

// Makes the operands of one check, on the CPU or on meta. The same calls give the same values,
// whatever the arrangement.
class Operands {
 public:
  Operands(Device device, DType dtype, Arrangement arrangement)
      : device_(device), dtype_(dtype), arrangement_(arrangement) {}

  Device device() const { return device_; }
  DType dtype() const { return dtype_; }

  // Scattered multiples of 1/64, which every floating dtype holds exactly. An integer dtype gets
  // four times as much, rounded, and an unsigned one its magnitude.
  Tensor values(Ints sizes, double low = -2, double high = 2);
  // 1, 2, 3 and so on, in row-major order.
  Tensor counting(Ints sizes);
  Tensor listed(Ints sizes, absl::Span<const double> elements);
  // In int64, from 0 to limit - 1. Any `limit` in a row differ, unless 7 divides it.
  Tensor indices(Ints sizes, int64_t limit);

 private:
  Tensor make(Ints sizes, DType dtype, absl::FunctionRef<Scalar(int64_t)> element) const;
  double draw(double low, double high);

  const Device device_;
  const DType dtype_;
  const Arrangement arrangement_;
  uint64_t state_ = 1;
};

// Where element `i`, counted in row-major order, starts in the tensor's storage.
size_t byte_offset(const Tensor& tensor, int64_t i);

}  // namespace sconce::conformance

#endif  // SCONCE_DEVICES_CONFORMANCE_OPERANDS_H_
