#include "sconce/runtime/ops/creation/number_range.h"

#include <cfloat>

#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/status.h"

namespace sconce::ops {
namespace {

int significand_bits(DType dtype) {
  if (dtype == DType::kFloat16) return 11;
  if (dtype == DType::kBFloat16) return 8;
  return dtype == DType::kFloat64 ? DBL_MANT_DIG : FLT_MANT_DIG;
}

bool is_unsigned(DType dtype) {
  return dtype == DType::kUInt8 || dtype == DType::kUInt16 || dtype == DType::kUInt32 ||
         dtype == DType::kUInt64;
}

}  // namespace

WholeRange whole_range(DType dtype) {
  if (dtype == DType::kBool) return {0, 1};
  if (!is_integer(dtype)) {
    const int64_t limit = int64_t{1} << significand_bits(real_dtype(dtype));
    return {-limit, limit};
  }
  const int64_t highest = INT64_MAX >> (64 - 8 * element_size(dtype));
  if (!is_unsigned(dtype)) return {-highest - 1, highest};
  return {0, highest == INT64_MAX ? highest : 2 * highest + 1};
}

double largest_finite(DType dtype) {
  if (dtype == DType::kFloat16) return 0x1.ffcp15;
  if (dtype == DType::kBFloat16) return 0x1.fep127;
  return dtype == DType::kFloat64 ? DBL_MAX : FLT_MAX;
}

absl::Status check_fits(Scalar number, DType dtype) {
  SCONCE_REQUIRE(number.imag() == 0 || is_complex(dtype) || dtype == DType::kBool,
                 "a complex number cannot be stored as ", dtype);
  if (!is_integer(dtype)) return absl::OkStatus();
  const auto [lowest, highest] = whole_range(dtype);
  if (number.is_int()) {
    const int64_t value = number.to_int();
    SCONCE_REQUIRE(value <= highest && value >= (lowest == 0 ? -highest : lowest), value,
                   " overflows ", dtype, "; use a wider dtype");
  } else {
    const double value = number.to_double();
    SCONCE_REQUIRE(value <= static_cast<double>(highest) && value >= static_cast<double>(lowest),
                   value, " overflows ", dtype, "; use a floating dtype");
  }
  return absl::OkStatus();
}

}  // namespace sconce::ops
