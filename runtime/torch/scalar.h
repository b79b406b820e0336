// c10::Scalar: one number of any kind.
#ifndef SCONCE_RUNTIME_TORCH_SCALAR_H_
#define SCONCE_RUNTIME_TORCH_SCALAR_H_

#include "sconce/runtime/torch/dtype.h"
#include "sconce/runtime/torch/handle.h"

namespace c10 {

class Scalar {
 public:
  Scalar() = default;

  // NOLINTBEGIN(google-explicit-constructor): numbers convert implicitly.
  template <typename T, std::enable_if_t<std::is_integral_v<T>, int> = 0>
  Scalar(T number)
      : type_(std::is_same_v<T, bool> ? kBool : kLong),
        integer_(static_cast<int64_t>(number)),
        number_(static_cast<double>(number)) {}
  Scalar(double number) : type_(kDouble), number_(number) {}
  template <int kFractionBits>
  Scalar(bridge::Float16<kFractionBits> number) : Scalar(static_cast<float>(number)) {}
  template <typename T>
  Scalar(std::complex<T> number) : type_(kComplexDouble), number_(number) {}
  // NOLINTEND(google-explicit-constructor)

  ScalarType type() const { return type_; }
  bool isBoolean() const { return type_ == kBool; }
  bool isFloatingPoint() const { return type_ == kDouble; }
  bool isComplex() const { return type_ == kComplexDouble; }
  bool isIntegral(bool counts_bool) const { return isIntegralType(type_, counts_bool); }

  // Throws if the number does not fit.
  template <typename T>
  T to() const {
    if constexpr (std::is_same_v<T, bool>) {
      return number_ != 0.0;
    } else if constexpr (std::is_constructible_v<T, std::complex<double>>) {
      return T(number_);
    } else {
      if (!fits<T>()) {
        throw std::runtime_error(str("value cannot be converted to type ",
                                     caffe2::TypeMeta::Make<T>(), " without overflow"));
      }
      return isIntegral(true) ? static_cast<T>(integer_) : static_cast<T>(number_.real());
    }
  }
  bool toBool() const { return to<bool>(); }
  uint8_t toByte() const { return to<uint8_t>(); }
  int8_t toChar() const { return to<int8_t>(); }
  int16_t toShort() const { return to<int16_t>(); }
  int toInt() const { return to<int>(); }
  int64_t toLong() const { return to<int64_t>(); }
  Half toHalf() const { return to<Half>(); }
  float toFloat() const { return to<float>(); }
  double toDouble() const { return to<double>(); }
  std::complex<float> toComplexFloat() const { return to<std::complex<float>>(); }
  std::complex<double> toComplexDouble() const { return number_; }

  Scalar operator-() const {
    if (isIntegral(true)) return -integer_;
    return isComplex() ? Scalar(-number_) : Scalar(-number_.real());
  }

  friend std::ostream& operator<<(std::ostream& out, const Scalar& number) {
    if (number.isBoolean()) return out << (number.toBool() ? "true" : "false");
    if (number.isComplex()) return out << number.number_;
    return number.isFloatingPoint() ? out << number.number_.real() : out << number.integer_;
  }

 private:
  template <typename T>
  bool fits() const {
    const double real = number_.real();
    if (number_.imag() != 0) return false;
    if constexpr (std::is_integral_v<T>) {
      const double limit = std::ldexp(1.0, std::numeric_limits<T>::digits);
      if (!isIntegral(true)) return real >= (std::is_signed_v<T> ? -limit : 0) && real < limit;
      // As in libtorch, a negative integer may wrap around into an unsigned type.
      return sizeof(T) == 8 || (real >= -limit && real < limit);
    } else {
      return !std::is_same_v<T, float> || !std::isfinite(real) ||
             std::abs(real) <= std::numeric_limits<float>::max();
    }
  }

  ScalarType type_ = kLong;
  int64_t integer_ = 0;
  std::complex<double> number_;
};

namespace bridge {

inline Handle handle_of(const Scalar& number) {
  if (number.isBoolean()) return Handle(sconce_bool(number.toBool()));
  if (number.isIntegral(false)) return Handle(sconce_int(number.toLong()));
  const std::complex<double> z = number.toComplexDouble();
  return Handle(number.isComplex() ? sconce_complex(z.real(), z.imag()) : sconce_float(z.real()));
}

inline Scalar scalar_in(const Handle& number) {
  const double real = sconce_value_as_float(number.get());
  switch (number.kind()) {
    case SCONCE_KIND_BOOL:
      return sconce_value_as_bool(number.get());
    case SCONCE_KIND_INT:
      return sconce_value_as_int(number.get());
    case SCONCE_KIND_FLOAT:
      return real;
    case SCONCE_KIND_COMPLEX:
      return std::complex<double>(real, sconce_value_imag(number.get()));
    default:
      AT_ERROR("expected a number but found ", number.shown());
  }
}

}  // namespace bridge
}  // namespace c10

#endif  // SCONCE_RUNTIME_TORCH_SCALAR_H_
