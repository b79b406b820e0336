// The derivative of each step of an elementwise program. Internal.
#ifndef SCONCE_RUNTIME_GRADIENTS_PARTIALS_H_
#define SCONCE_RUNTIME_GRADIENTS_PARTIALS_H_

#include <cstdint>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "sconce/devices/prim/expr.h"
#include "sconce/devices/prim/opcode.h"

namespace sconce::gradients {

// What the first operand of a minimum, maximum or clamp gets where it equals a bound. PyTorch
// decides that by operator.
enum class Ties : uint8_t { kNothing, kHalf, kAll };

// A gradient that is zero wherever `where` is false, even if `value` is not finite there.
struct Flow {
  prim::Expr value;
  std::optional<prim::Expr> where;
};

struct StepValues {
  static constexpr int kResult = 3;

  prim::Opcode opcode;
  bool is_complex;
  Ties ties;
  // An operand, or kResult. Only those that a derivative needs are asked for.
  absl::FunctionRef<prim::Expr(int)> value;
  std::optional<Scalar> constant_b;  // The second operand, if it is a number.
};

// What reaches operand `k` from `gradient`, that of the step's result. Nothing if that is zero.
absl::StatusOr<std::optional<Flow>> flow_to(const StepValues& step, int k,
                                            const prim::Expr& gradient);

// Which values flow_to may ask for: bit k for an operand, and bit kResult.
int values_needed(prim::Opcode opcode, int k);

}  // namespace sconce::gradients

#endif  // SCONCE_RUNTIME_GRADIENTS_PARTIALS_H_
