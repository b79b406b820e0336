#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/prim/default_dtype.h"

namespace sconce {
namespace {

int kind_of(DType dtype) {
  if (is_complex(dtype)) return 3;
  if (is_floating(dtype)) return 2;
  return dtype == DType::kBool ? 0 : 1;
}

void merge(std::optional<DType>& into, DType dtype) {
  into = into ? promote_types(*into, dtype) : dtype;
}

}  // namespace

DType promote_types(DType a, DType b) {
  if (a == b) return a;
  if (is_complex(a) || is_complex(b)) {
    return complex_dtype(promote_types(real_dtype(a), real_dtype(b)));
  }
  if (kind_of(a) != kind_of(b)) return kind_of(a) > kind_of(b) ? a : b;
  if (element_size(a) != element_size(b)) return element_size(a) > element_size(b) ? a : b;
  if (is_floating(a)) return DType::kFloat32;
  return element_size(a) == 1   ? DType::kInt16
         : element_size(a) == 2 ? DType::kInt32
                                : DType::kInt64;
}

bool can_cast(DType from, DType to) { return kind_of(from) <= kind_of(to); }

DType real_dtype(DType dtype) {
  if (dtype == DType::kComplex32) return DType::kFloat16;
  if (dtype == DType::kComplex64) return DType::kFloat32;
  return dtype == DType::kComplex128 ? DType::kFloat64 : dtype;
}

DType complex_dtype(DType dtype) {
  if (is_complex(dtype)) return dtype;
  if (dtype == DType::kFloat16) return DType::kComplex32;
  return dtype == DType::kFloat64 ? DType::kComplex128 : DType::kComplex64;
}

DType floating_dtype(DType dtype) { return kind_of(dtype) < 2 ? default_dtype().load() : dtype; }

DType compute_dtype(DType dtype) {
  if (dtype == DType::kComplex32) return DType::kComplex64;
  return is_floating(dtype) && element_size(dtype) < 4 ? DType::kFloat32 : dtype;
}

DType default_dtype(Scalar value) {
  if (value.is_complex()) return complex_dtype(default_dtype());
  return value.is_float() ? default_dtype().load() : value.dtype();
}

Promotion& Promotion::add(const Tensor& operand) {
  merge(by_rank_[operand.dim() > 0 ? 0 : 1], operand.dtype());
  return *this;
}

Promotion& Promotion::add(Scalar operand) {
  merge(by_rank_[2], default_dtype(operand));
  return *this;
}

DType Promotion::result() const {
  std::optional<DType> result;
  for (const std::optional<DType>& lower : by_rank_) {
    if (!lower || (result && kind_of(*lower) <= kind_of(*result))) continue;
    result = result && is_floating(*result) ? complex_dtype(*result) : *lower;
  }
  return result.value_or(default_dtype());
}

}  // namespace sconce
