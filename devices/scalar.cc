#include "sconce/devices/scalar.h"

#include <cstring>

#include "sconce/devices/support/float16.h"

namespace sconce {
namespace {

template <typename T>
T read(const void* element, size_t index = 0) {
  T value;
  std::memcpy(&value, static_cast<const char*>(element) + index * sizeof(T), sizeof(T));
  return value;
}

template <typename T>
void write(void* element, T value, size_t index = 0) {
  std::memcpy(static_cast<char*>(element) + index * sizeof(T), &value, sizeof(T));
}

}  // namespace

bool has_arithmetic(DType dtype) {
  if (dtype == DType::kQUInt4x2 || dtype == DType::kQUInt2x4) return false;
  if (is_floating(dtype)) return element_size(dtype) > 1;
  return dtype == DType::kBool || is_integer(dtype) || is_complex(dtype) || is_quantized(dtype);
}

Scalar Scalar::load(DType dtype, const void* element) {
  switch (dtype) {
    case DType::kBool:
      return read<uint8_t>(element) != 0;
    case DType::kInt8:
    case DType::kQInt8:
      return read<int8_t>(element);
    case DType::kInt16:
      return read<int16_t>(element);
    case DType::kUInt16:
      return read<uint16_t>(element);
    case DType::kInt32:
    case DType::kQInt32:
      return read<int32_t>(element);
    case DType::kUInt32:
      return read<uint32_t>(element);
    case DType::kInt64:
      return read<int64_t>(element);
    case DType::kUInt64:
      return read<uint64_t>(element);
    case DType::kFloat16:
      return float_from_float16(read<uint16_t>(element));
    case DType::kBFloat16:
      return float_from_bfloat16(read<uint16_t>(element));
    case DType::kFloat32:
      return read<float>(element);
    case DType::kFloat64:
      return read<double>(element);
    case DType::kComplex32:
      return complex(float_from_float16(read<uint16_t>(element)),
                     float_from_float16(read<uint16_t>(element, 1)));
    case DType::kComplex64:
      return complex(read<float>(element), read<float>(element, 1));
    case DType::kComplex128:
      return complex(read<double>(element), read<double>(element, 1));
    default:
      return read<uint8_t>(element);
  }
}

void Scalar::store(DType dtype, void* element) const {
  const auto single = static_cast<float>(real_);
  switch (dtype) {
    case DType::kBool:
      return write<uint8_t>(element, to_bool() ? 1 : 0);
    case DType::kComplex32:
      write(element, float16_from_float(static_cast<float>(imag_)), 1);
      [[fallthrough]];
    case DType::kFloat16:
      return write(element, float16_from_float(single));
    case DType::kBFloat16:
      return write(element, bfloat16_from_float(single));
    case DType::kComplex64:
      write(element, static_cast<float>(imag_), 1);
      [[fallthrough]];
    case DType::kFloat32:
      return write(element, single);
    case DType::kComplex128:
      write(element, imag_, 1);
      [[fallthrough]];
    case DType::kFloat64:
      return write(element, real_);
    default:  // The low bytes of a little-endian integer are its narrower forms.
      std::memcpy(element, &integer_, element_size(dtype));
  }
}

}  // namespace sconce
