// The uses of the primitives that every backend is checked on.
#ifndef SCONCE_DEVICES_CONFORMANCE_CASES_H_
#define SCONCE_DEVICES_CONFORMANCE_CASES_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "sconce/devices/conformance/operands.h"
#include "sconce/devices/context.h"

namespace sconce::conformance {

// What one run of a case works with.
struct Trial : Operands {
  using Operands::Operands;

  // The variant as a member of an enum whose order the case's names follow.
  template <typename Enum>
  Enum choice(int first = 0) const {
    return static_cast<Enum>(first + variant);
  }

  int variant = 0;
  RandomState random;
  Context context = {.random = &random};
};

using Result = absl::StatusOr<Tensor>;
using DTypes = absl::Span<const DType>;

struct Case {
  Primitive primitive;
  std::string_view variants;  // A name for each, with '|' between them.
  DTypes dtypes;
  Result (*run)(Trial& trial);
  std::string_view known_answer = {};  // The result's elements, worked out apart from any backend.
};

inline constexpr DType kFloats[] = {DType::kFloat32, DType::kFloat64, DType::kFloat16,
                                    DType::kBFloat16};
inline constexpr DType kWideFloats[] = {DType::kFloat32, DType::kFloat64};
inline constexpr DType kRealNumbers[] = {DType::kFloat32,  DType::kFloat64, DType::kFloat16,
                                         DType::kBFloat16, DType::kInt64,   DType::kInt32,
                                         DType::kUInt8};
inline constexpr DType kNumbers[] = {DType::kFloat32,  DType::kFloat64, DType::kFloat16,
                                     DType::kBFloat16, DType::kInt64,   DType::kComplex64};
inline constexpr DType kEveryKind[] = {DType::kFloat32,  DType::kFloat64,   DType::kFloat16,
                                       DType::kBFloat16, DType::kInt64,     DType::kInt32,
                                       DType::kInt16,    DType::kInt8,      DType::kUInt8,
                                       DType::kBool,     DType::kComplex64, DType::kComplex128};

absl::Span<const Case> array_cases();
absl::Span<const Case> layer_cases();

// Applies the elementwise step whose opcode is the trial's variant.
Result apply_one_step(Trial& trial);

}  // namespace sconce::conformance

#endif  // SCONCE_DEVICES_CONFORMANCE_CASES_H_
