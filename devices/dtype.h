#ifndef SCONCE_DEVICES_DTYPE_H_
#define SCONCE_DEVICES_DTYPE_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

namespace sconce {

// The type of a tensor's elements. The numbers are PyTorch's, as TorchScript code spells them.
enum class DType : uint8_t {
  kUInt8 = 0,
  kInt8 = 1,
  kInt16 = 2,
  kInt32 = 3,
  kInt64 = 4,
  kFloat16 = 5,
  kFloat32 = 6,
  kFloat64 = 7,
  kComplex32 = 8,
  kComplex64 = 9,
  kComplex128 = 10,
  kBool = 11,
  kQInt8 = 12,
  kQUInt8 = 13,
  kQInt32 = 14,
  kBFloat16 = 15,
  kQUInt4x2 = 16,
  kQUInt2x4 = 17,
  kFloat8E5M2 = 23,
  kFloat8E4M3FN = 24,
  kFloat8E5M2FNUZ = 25,
  kFloat8E4M3FNUZ = 26,
  kUInt16 = 27,
  kUInt32 = 28,
  kUInt64 = 29,
  kFloat8E8M0FNU = 44,
};

size_t element_size(DType dtype);
std::string_view to_string(DType dtype);  // "float32", as in torch.float32.
std::optional<DType> dtype_from_name(std::string_view name);
std::optional<DType> dtype_from_code(int64_t code);

bool is_floating(DType dtype);  // Real floating point.
bool is_complex(DType dtype);
bool is_integer(DType dtype);  // Neither bool nor quantized.
bool is_quantized(DType dtype);

// The dtype whose elements are of the C++ type T.
template <typename T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return DType::kBool;
  } else if constexpr (std::is_same_v<T, float>) {
    return DType::kFloat32;
  } else if constexpr (std::is_same_v<T, double>) {
    return DType::kFloat64;
  } else if constexpr (std::is_integral_v<T> && std::is_signed_v<T>) {
    constexpr DType kBySize[] = {DType::kInt8, DType::kInt16, DType::kInt32, DType::kInt64};
    return kBySize[sizeof(T) == 8 ? 3 : sizeof(T) / 2];
  } else if constexpr (std::is_integral_v<T>) {
    constexpr DType kBySize[] = {DType::kUInt8, DType::kUInt16, DType::kUInt32, DType::kUInt64};
    return kBySize[sizeof(T) == 8 ? 3 : sizeof(T) / 2];
  } else {  // std::complex, which is slow to include.
    static_assert(std::is_floating_point_v<typename T::value_type>);
    return sizeof(T) == 8 ? DType::kComplex64 : DType::kComplex128;
  }
}

}  // namespace sconce

#endif  // SCONCE_DEVICES_DTYPE_H_
