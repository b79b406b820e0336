#include "sconce/archive/arrays/names.h"

#include <algorithm>
#include <iterator>

namespace sconce::archive {
namespace {

constexpr DTypeNames kDTypes[] = {
    {DType::kUInt8, "Byte", true, "u1", "U8"},
    {DType::kInt8, "Char", true, "i1", "I8"},
    {DType::kInt16, "Short", true, "i2", "I16"},
    {DType::kInt32, "Int", true, "i4", "I32"},
    {DType::kInt64, "Long", true, "i8", "I64"},
    {DType::kFloat16, "Half", true, "f2", "F16"},
    {DType::kFloat32, "Float", true, "f4", "F32"},
    {DType::kFloat64, "Double", true, "f8", "F64"},
    {DType::kComplex32, "ComplexHalf", false},
    {DType::kComplex64, "ComplexFloat", true, "c8", "C64"},
    {DType::kComplex128, "ComplexDouble", true, "c16"},
    {DType::kBool, "Bool", true, "b1", "BOOL"},
    {DType::kQInt8, "QInt8", true},
    {DType::kQUInt8, "QUInt8", true},
    {DType::kQInt32, "QInt32", true},
    {DType::kBFloat16, "BFloat16", true, "", "BF16"},
    {DType::kQUInt4x2, "QUInt4x2", true},
    {DType::kQUInt2x4, "QUInt2x4", true},
    {DType::kFloat8E5M2, "Float8_e5m2", false, "", "F8_E5M2"},
    {DType::kFloat8E4M3FN, "Float8_e4m3fn", false, "", "F8_E4M3"},
    {DType::kFloat8E5M2FNUZ, "Float8_e5m2fnuz", false, "", "F8_E5M2FNUZ"},
    {DType::kFloat8E4M3FNUZ, "Float8_e4m3fnuz", false, "", "F8_E4M3FNUZ"},
    {DType::kUInt16, "UInt16", false, "u2", "U16"},
    {DType::kUInt32, "UInt32", false, "u4", "U32"},
    {DType::kUInt64, "UInt64", false, "u8", "U64"},
    {DType::kFloat8E8M0FNU, "Float8_e8m0fnu", false, "", "F8_E8M0"},
    {DType{18}, "Bits1x8", false},
    {DType{19}, "Bits2x4", false},
    {DType{20}, "Bits4x2", false},
    {DType{21}, "Bits8", false},
    {DType{22}, "Bits16", false},
    {DType{45}, "Float4_e2m1fn_x2", false},
};

// By the number of the Layout.
constexpr std::string_view kLayouts[] = {
    "torch.strided",    "torch.sparse_coo", "torch.sparse_csr", "",
    "torch.sparse_csc", "torch.sparse_bsr", "torch.sparse_bsc",
};

}  // namespace

const DTypeNames& names_of(DType dtype) {
  return *std::find_if(std::begin(kDTypes), std::end(kDTypes) - 1,
                       [dtype](const DTypeNames& names) { return names.dtype == dtype; });
}

std::optional<DType> find_dtype(std::string_view DTypeNames::*column, std::string_view name) {
  for (const DTypeNames& names : kDTypes) {
    if (!name.empty() && names.*column == name) return names.dtype;
  }
  return std::nullopt;
}

std::string_view layout_name(Layout layout) { return kLayouts[static_cast<size_t>(layout)]; }

std::optional<Layout> find_layout(std::string_view name) {
  const auto* found = std::find(std::begin(kLayouts), std::end(kLayouts), name);
  if (name.empty() || found == std::end(kLayouts)) return std::nullopt;
  return static_cast<Layout>(found - std::begin(kLayouts));
}

}  // namespace sconce::archive
