// One overload of an operator, ready to call. Internal.
#ifndef SCONCE_RUNTIME_OPS_TABLE_OPERATOR_H_
#define SCONCE_RUNTIME_OPS_TABLE_OPERATOR_H_

#include <cstdint>
#include <optional>

#include "sconce/ir/schema.h"
#include "sconce/runtime/custom_operator.h"
#include "sconce/runtime/ops/op.h"

namespace sconce::internal {

struct Operator : ir::Schema {
  using Function = absl::Status (*)(const ops::Call&);

  enum class Variant : uint8_t {
    kDefined,
    kInPlace,  // Writes the result of `base` into its first argument, or makes that the view.
    kOut,      // Writes the results of `base` into further arguments.
    kCopy,     // Copies the views that `base` gives.
  };

  absl::Status run(const ops::Call& call) const;

  Function function = nullptr;
  Function for_sparse = nullptr;
  Function for_quantized = nullptr;
  OperatorFunction custom;
  int below_version = 0;
  int generator_at = -1;  // Among its parameters.
  ops::Sees sees = ops::Sees::kValuesOnly;
  Variant variant = Variant::kDefined;
  const Operator* base = nullptr;
};

// That variant of `base`, which must outlive it, unless it has none.
std::optional<Operator> derive(const Operator& base, Operator::Variant variant);

}  // namespace sconce::internal

#endif  // SCONCE_RUNTIME_OPS_TABLE_OPERATOR_H_
