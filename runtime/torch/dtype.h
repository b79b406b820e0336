// ScalarType, and caffe2::TypeMeta, which is what Tensor::dtype() gives.
#ifndef SCONCE_RUNTIME_TORCH_DTYPE_H_
#define SCONCE_RUNTIME_TORCH_DTYPE_H_

#include "sconce/runtime/c/sconce.h"
#include "sconce/runtime/torch/errors.h"
#include "sconce/runtime/torch/half.h"
#include "sconce/runtime/torch/handle.h"

// The name, the number, and how libtorch spells the C++ type.
#define SCONCE_TORCH_DTYPES(X)                   \
  X(Byte, 0, "unsigned char")                    \
  X(Char, 1, "signed char")                      \
  X(Short, 2, "short int")                       \
  X(Int, 3, "int")                               \
  X(Long, 4, "long int")                         \
  X(Half, 5, "c10::Half")                        \
  X(Float, 6, "float")                           \
  X(Double, 7, "double")                         \
  X(ComplexHalf, 8, "c10::complex<c10::Half>")   \
  X(ComplexFloat, 9, "c10::complex<float>")      \
  X(ComplexDouble, 10, "c10::complex<double>")   \
  X(Bool, 11, "bool")                            \
  X(QInt8, 12, "c10::qint8")                     \
  X(QUInt8, 13, "c10::quint8")                   \
  X(QInt32, 14, "c10::qint32")                   \
  X(BFloat16, 15, "c10::BFloat16")               \
  X(QUInt4x2, 16, "c10::quint4x2")               \
  X(QUInt2x4, 17, "c10::quint2x4")               \
  X(Float8_e5m2, 23, "c10::Float8_e5m2")         \
  X(Float8_e4m3fn, 24, "c10::Float8_e4m3fn")     \
  X(Float8_e5m2fnuz, 25, "c10::Float8_e5m2fnuz") \
  X(Float8_e4m3fnuz, 26, "c10::Float8_e4m3fnuz") \
  X(UInt16, 27, "short unsigned int")            \
  X(UInt32, 28, "unsigned int")                  \
  X(UInt64, 29, "long unsigned int")             \
  X(Float8_e8m0fnu, 44, "c10::Float8_e8m0fnu")

namespace c10 {

enum class ScalarType : int8_t {
#define SCONCE_TORCH_DTYPE(name, number, spelling) name = (number),
  SCONCE_TORCH_DTYPES(SCONCE_TORCH_DTYPE)
#undef SCONCE_TORCH_DTYPE
      Undefined = -1,
};

#define SCONCE_TORCH_DTYPE(name, number, spelling) inline constexpr auto k##name = ScalarType::name;
SCONCE_TORCH_DTYPES(SCONCE_TORCH_DTYPE)
#undef SCONCE_TORCH_DTYPE

namespace bridge {

struct DTypeNames {
  const char* name;
  const char* spelling;
};

inline DTypeNames names_of(ScalarType type) {
#define SCONCE_TORCH_DTYPE(name, number, spelling) \
  if (type == ScalarType::name) return {#name, spelling};
  SCONCE_TORCH_DTYPES(SCONCE_TORCH_DTYPE)
#undef SCONCE_TORCH_DTYPE
  return {"Undefined", "nullptr (uninitialized)"};
}

template <typename T>
constexpr ScalarType dtype_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return kBool;
  } else if constexpr (std::is_integral_v<T>) {
    constexpr ScalarType kBySize[2][4] = {{kByte, kUInt16, kUInt32, kUInt64},
                                          {kChar, kShort, kInt, kLong}};
    return kBySize[std::is_signed_v<T>][sizeof(T) == 8 ? 3 : sizeof(T) / 2];
  } else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
    return sizeof(T) == 4 ? kFloat : kDouble;
  } else if constexpr (std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>) {
    return std::is_same_v<T, Half> ? kHalf : kBFloat16;
  } else {
    static_assert(std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>,
                  "no tensor has elements of this type");
    return sizeof(T) == 8 ? kComplexFloat : kComplexDouble;
  }
}

}  // namespace bridge

template <typename T>
struct CppTypeToScalarType : std::integral_constant<ScalarType, bridge::dtype_of<T>()> {};

inline const char* toString(ScalarType type) { return bridge::names_of(type).name; }
inline std::ostream& operator<<(std::ostream& out, ScalarType type) {
  return out << toString(type);
}
inline size_t elementSize(ScalarType type) { return sconce_dtype_size(static_cast<int>(type)); }

inline bool isComplexType(ScalarType type) {
  return type >= kComplexHalf && type <= kComplexDouble;
}
inline bool isQIntType(ScalarType type) {
  return type >= kQInt8 && type <= kQUInt2x4 && type != kBFloat16;
}
inline bool isIntegralType(ScalarType type, bool counts_bool) {
  return (type >= kByte && type <= kLong) || (type >= kUInt16 && type <= kUInt64) ||
         (counts_bool && type == kBool);
}
inline bool isFloatingType(ScalarType type) {
  return type != ScalarType::Undefined && !isIntegralType(type, true) && !isComplexType(type) &&
         !isQIntType(type);
}

inline bool canCast(ScalarType from, ScalarType to) {
  const auto rank = [](ScalarType type) {
    return type == kBool ? 0 : isComplexType(type) ? 3 : isFloatingType(type) ? 2 : 1;
  };
  return rank(from) <= rank(to);
}

}  // namespace c10

#undef SCONCE_TORCH_DTYPES

namespace caffe2 {

class TypeMeta {
 public:
  TypeMeta() = default;
  static TypeMeta fromScalarType(c10::ScalarType type) { return TypeMeta(type); }
  template <typename T>
  static TypeMeta Make() {
    return TypeMeta(c10::bridge::dtype_of<T>());
  }

  template <typename T>
  bool Match() const {
    return *this == Make<T>();
  }
  c10::ScalarType toScalarType() const { return type_; }
  bool isScalarType(c10::ScalarType type) const { return type_ == type; }
  std::string_view name() const { return c10::bridge::names_of(type_).spelling; }
  size_t itemsize() const { return c10::elementSize(type_); }

  friend bool operator==(TypeMeta a, TypeMeta b) { return a.type_ == b.type_; }
  friend bool operator!=(TypeMeta a, TypeMeta b) { return a.type_ != b.type_; }
  friend bool operator==(TypeMeta a, c10::ScalarType b) { return a.type_ == b; }
  friend bool operator!=(TypeMeta a, c10::ScalarType b) { return a.type_ != b; }
  friend bool operator==(c10::ScalarType a, TypeMeta b) { return a == b.type_; }
  friend bool operator!=(c10::ScalarType a, TypeMeta b) { return a != b.type_; }
  friend std::ostream& operator<<(std::ostream& out, TypeMeta type) { return out << type.name(); }

 private:
  explicit TypeMeta(c10::ScalarType type) : type_(type) {}

  c10::ScalarType type_ = c10::ScalarType::Undefined;
};

}  // namespace caffe2

namespace c10 {

inline ScalarType typeMetaToScalarType(caffe2::TypeMeta type) { return type.toScalarType(); }
inline caffe2::TypeMeta scalarTypeToTypeMeta(ScalarType type) {
  return caffe2::TypeMeta::fromScalarType(type);
}

inline ScalarType get_default_dtype_as_scalartype() {
  return static_cast<ScalarType>(sconce_default_dtype());
}
inline caffe2::TypeMeta get_default_dtype() {
  return scalarTypeToTypeMeta(get_default_dtype_as_scalartype());
}
inline void set_default_dtype(caffe2::TypeMeta type) {
  bridge::check(sconce_set_default_dtype(static_cast<SconceDType>(type.toScalarType())));
}

}  // namespace c10

namespace torch {

using Dtype = ScalarType;

inline constexpr Dtype kUInt8 = kByte, kInt8 = kChar, kInt16 = kShort, kInt32 = kInt;
inline constexpr Dtype kInt64 = kLong, kFloat16 = kHalf, kFloat32 = kFloat, kFloat64 = kDouble;
inline constexpr Dtype kU8 = kByte, kI8 = kChar, kI16 = kShort, kI32 = kInt, kI64 = kLong;
inline constexpr Dtype kF16 = kHalf, kF32 = kFloat, kF64 = kDouble;

}  // namespace torch

#endif  // SCONCE_RUNTIME_TORCH_DTYPE_H_
