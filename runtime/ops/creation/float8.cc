#include "sconce/runtime/ops/creation/float8.h"

#include <cmath>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/elementwise.h"
#include "sconce/devices/prim/expr.h"
#include "sconce/devices/prim/view.h"
#include "sconce/devices/status.h"

namespace sconce::ops {
namespace {

using prim::Expr;
using prim::Opcode;

constexpr int kSignBit = 128;

struct Float8 {
  // Such a format has one zero, and uses the code of the other for NaN.
  bool has_unsigned_zero() const { return highest_code == kSignBit - 1; }
  bool has_infinity() const { return dtype == DType::kFloat8E5M2; }

  DType dtype;
  int mantissa_bits;
  int bias;
  int highest_code;  // Of a finite number.
};

constexpr Float8 kFormats[] = {
    {DType::kFloat8E5M2, 2, 15, 123},
    {DType::kFloat8E4M3FN, 3, 7, 126},
    {DType::kFloat8E5M2FNUZ, 2, 16, 127},
    {DType::kFloat8E4M3FNUZ, 3, 8, 127},
};

const Float8* format_of(DType dtype) {
  for (const Float8& format : kFormats) {
    if (format.dtype == dtype) return &format;
  }
  return nullptr;
}

Expr decode(const Float8& format, const Expr& byte) {
  const Expr steps = 1 << format.mantissa_bits;
  const Expr is_negative = byte >= kSignBit;
  const Expr code = byte - is_negative * kSignBit;
  const Expr binade =
      maximum(floor(code / steps) - 1, 0);  // Subnormals share the first one's step.
  Expr size = (code - binade * steps) * pow(2.0, binade + (1 - format.bias - format.mantissa_bits));
  size = where(format.has_unsigned_zero() ? equal(byte, kSignBit) : code > format.highest_code, NAN,
               size);
  if (format.has_infinity()) size = where(equal(code, format.highest_code + 1), INFINITY, size);
  return where(is_negative, -size, size).computed_in(DType::kFloat32);
}

// Rounds to nearest even. Overflow gives infinity, or NaN in a format without one.
Expr encode(const Float8& format, const Expr& x) {
  const Expr size = abs(x);
  const Expr exponent = apply(Opcode::kExponent, maximum(size, std::ldexp(1.0, 1 - format.bias)));
  const Expr rounded = (exponent + (format.bias - 2)) * (1 << format.mantissa_bits) +
                       round(size * pow(2.0, format.mantissa_bits + 1 - exponent));
  const Expr code = minimum(rounded, format.highest_code + 1);
  const Expr sign = (apply(Opcode::kCopySign, 1, x) < 0) * kSignBit;
  const Expr byte = format.has_unsigned_zero()
                        ? where(code < kSignBit, where(code, code + sign, 0), kSignBit)
                        : where(isnan(code), kSignBit - 1, code) + sign;
  return byte.to(DType::kUInt8);
}

absl::StatusOr<Tensor> view_as(Context& context, const Tensor& x, DType dtype) {
  return prim::reinterpret(context, x, dtype, x.sizes(), x.strides(), x.storage_offset());
}

}  // namespace

absl::Status copy_converting(Context& context, const Tensor& to, const Tensor& from) {
  if (to.dtype() == from.dtype()) return prim::copy(context, to, from);
  Tensor source = from;
  if (const Float8* format = format_of(from.dtype())) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor bytes, view_as(context, from, DType::kUInt8));
    SCONCE_ASSIGN_OR_RETURN(source, prim::evaluate(context, decode(*format, bytes)));
  }
  if (const Float8* format = format_of(to.dtype())) {
    SCONCE_ASSIGN_OR_RETURN(const Tensor floats, prim::to_dtype(context, source, DType::kFloat32));
    SCONCE_ASSIGN_OR_RETURN(const Tensor bytes, prim::evaluate(context, encode(*format, floats)));
    SCONCE_ASSIGN_OR_RETURN(source, view_as(context, bytes, to.dtype()));
  }
  return prim::copy(context, to, source);
}

}  // namespace sconce::ops
