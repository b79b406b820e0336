// Runs one operator outside any program. Internal.
#ifndef SCONCE_RUNTIME_OPS_TABLE_OPERATOR_CALL_H_
#define SCONCE_RUNTIME_OPS_TABLE_OPERATOR_CALL_H_

#include <string>
#include <string_view>
#include <utility>

#include "sconce/ir/value.h"
#include "sconce/runtime/ops/table/operator.h"

namespace sconce::internal {

// Runs the chosen overload in some setting.
using AroundOperator = absl::Status (*)(const Operator& op, const ops::Call& call);

// Takes the first overload of `name`, such as "aten::relu", that fits the arguments as they are, or
// else once they are converted as in Python, and runs it on the calling thread. Only if none
// fits may a keyword-only parameter be given by position, as in libtorch. Several results come as a
// tuple. Random operators share one generator, which "aten::manual_seed" restarts.
absl::StatusOr<Value> call_operator(std::string_view name, absl::Span<const Value> arguments,
                                    absl::Span<const std::pair<std::string, Value>> keywords = {},
                                    AroundOperator around = nullptr);

}  // namespace sconce::internal

#endif  // SCONCE_RUNTIME_OPS_TABLE_OPERATOR_CALL_H_
