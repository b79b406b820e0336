#include "sconce/devices/dtype.h"

#include <array>

namespace sconce {
namespace {

enum class Family : uint8_t { kUnknown, kBool, kInteger, kFloating, kComplex, kQuantized, kOpaque };

struct Traits {
  std::string_view name;
  uint8_t size = 0;
  Family family = Family::kUnknown;
};

constexpr auto kTraits = [] {
  std::array<Traits, 46> table;
  const auto set = [&](DType dtype, Traits traits) { table[static_cast<size_t>(dtype)] = traits; };
  using enum DType;
  set(kBool, {"bool", 1, Family::kBool});
  set(kUInt8, {"uint8", 1, Family::kInteger});
  set(kUInt16, {"uint16", 2, Family::kInteger});
  set(kUInt32, {"uint32", 4, Family::kInteger});
  set(kUInt64, {"uint64", 8, Family::kInteger});
  set(kInt8, {"int8", 1, Family::kInteger});
  set(kInt16, {"int16", 2, Family::kInteger});
  set(kInt32, {"int32", 4, Family::kInteger});
  set(kInt64, {"int64", 8, Family::kInteger});
  set(kFloat8E5M2, {"float8_e5m2", 1, Family::kFloating});
  set(kFloat8E4M3FN, {"float8_e4m3fn", 1, Family::kFloating});
  set(kFloat8E5M2FNUZ, {"float8_e5m2fnuz", 1, Family::kFloating});
  set(kFloat8E4M3FNUZ, {"float8_e4m3fnuz", 1, Family::kFloating});
  set(kFloat8E8M0FNU, {"float8_e8m0fnu", 1, Family::kFloating});
  set(kFloat16, {"float16", 2, Family::kFloating});
  set(kBFloat16, {"bfloat16", 2, Family::kFloating});
  set(kFloat32, {"float32", 4, Family::kFloating});
  set(kFloat64, {"float64", 8, Family::kFloating});
  set(kComplex32, {"complex32", 4, Family::kComplex});
  set(kComplex64, {"complex64", 8, Family::kComplex});
  set(kComplex128, {"complex128", 16, Family::kComplex});
  set(kQInt8, {"qint8", 1, Family::kQuantized});
  set(kQUInt8, {"quint8", 1, Family::kQuantized});
  set(kQInt32, {"qint32", 4, Family::kQuantized});
  set(kQUInt4x2, {"quint4x2", 1, Family::kQuantized});
  set(kQUInt2x4, {"quint2x4", 1, Family::kQuantized});
  // These are only stored and moved, so no code needs a name for them.
  set(DType{18}, {"bits1x8", 1, Family::kOpaque});
  set(DType{19}, {"bits2x4", 1, Family::kOpaque});
  set(DType{20}, {"bits4x2", 1, Family::kOpaque});
  set(DType{21}, {"bits8", 1, Family::kOpaque});
  set(DType{22}, {"bits16", 2, Family::kOpaque});
  set(DType{45}, {"float4_e2m1fn_x2", 1, Family::kFloating});
  return table;
}();

const Traits& traits(DType dtype) { return kTraits[static_cast<size_t>(dtype)]; }

}  // namespace

size_t element_size(DType dtype) { return traits(dtype).size; }
std::string_view to_string(DType dtype) { return traits(dtype).name; }
bool is_floating(DType dtype) { return traits(dtype).family == Family::kFloating; }
bool is_complex(DType dtype) { return traits(dtype).family == Family::kComplex; }
bool is_integer(DType dtype) { return traits(dtype).family == Family::kInteger; }
bool is_quantized(DType dtype) { return traits(dtype).family == Family::kQuantized; }

std::optional<DType> dtype_from_name(std::string_view name) {
  for (size_t code = 0; code < kTraits.size(); ++code) {
    if (kTraits[code].name == name && !name.empty()) return static_cast<DType>(code);
  }
  return std::nullopt;
}

std::optional<DType> dtype_from_code(int64_t code) {
  if (code < 0 || code >= std::ssize(kTraits) || kTraits[code].size == 0) return std::nullopt;
  return static_cast<DType>(code);
}

}  // namespace sconce
