#ifndef SCONCE_DEVICES_SCALAR_H_
#define SCONCE_DEVICES_SCALAR_H_

#include <concepts>
#include <cstdint>

#include "sconce/devices/dtype.h"

namespace sconce {

// Converts as x86 does, but without undefined behaviour: NaN and overflow give the lowest value.
constexpr int64_t truncate_to_int(double value) {
  return value >= -0x1p63 && value < 0x1p63 ? static_cast<int64_t>(value) : INT64_MIN;
}

// One number: a bool, an int, a float or a complex number, each at its widest.
class Scalar {
 public:
  constexpr Scalar() = default;
  template <std::integral T>
  constexpr Scalar(T value)  // NOLINT: numbers convert implicitly.
      : dtype_(std::same_as<T, bool> ? DType::kBool : DType::kInt64),
        integer_(static_cast<int64_t>(value)),
        real_(static_cast<double>(value)) {}
  constexpr Scalar(double value)  // NOLINT: numbers convert implicitly.
      : dtype_(DType::kFloat64),
        // Ordering a NaN would spring the caller's floating-point trap.
        integer_(__builtin_isnan(value) ? INT64_MIN : truncate_to_int(value)),
        real_(value) {}
  static constexpr Scalar complex(double real, double imag) {
    Scalar number(real);
    number.dtype_ = DType::kComplex128;
    number.imag_ = imag;
    return number;
  }

  // Reads or writes one element in host memory. A quantized dtype stands for its integer. The
  // dtype must be one for which has_arithmetic() holds.
  static Scalar load(DType dtype, const void* element);
  void store(DType dtype, void* element) const;

  // kBool, kInt64, kFloat64 or kComplex128.
  constexpr DType dtype() const { return dtype_; }
  constexpr bool is_bool() const { return dtype_ == DType::kBool; }
  constexpr bool is_int() const { return dtype_ == DType::kInt64; }
  constexpr bool is_float() const { return dtype_ == DType::kFloat64; }
  constexpr bool is_complex() const { return dtype_ == DType::kComplex128; }

  constexpr bool to_bool() const { return real_ != 0 || imag_ != 0; }
  constexpr int64_t to_int() const { return integer_; }
  constexpr double to_double() const { return real_; }  // The real part.
  constexpr double imag() const { return imag_; }

 private:
  DType dtype_ = DType::kInt64;
  int64_t integer_ = 0;
  double real_ = 0;
  double imag_ = 0;
};

// False for dtypes that are only stored and moved: the 8-bit floats and the packed 4 and 2-bit.
bool has_arithmetic(DType dtype);

}  // namespace sconce

#endif  // SCONCE_DEVICES_SCALAR_H_
