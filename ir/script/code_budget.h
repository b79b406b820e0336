// Bounds the time and memory that compiling an archive's code may take.
#ifndef SCONCE_IR_SCRIPT_CODE_BUDGET_H_
#define SCONCE_IR_SCRIPT_CODE_BUDGET_H_

#include <cstdint>

#include "absl/status/status.h"
#include "sconce/devices/support/headroom.h"
#include "sconce/ir/type.h"
#include "sconce/ir/value.h"

namespace sconce::ir {

// A unit is a token, or about as much of anything else. Spending cannot fail, but the first excess
// stays in status(), which every loop and recursion of the compiler looks at.
class CodeBudget {
 public:
  explicit CodeBudget(uint64_t limit) : limit_(limit) {}

  const absl::Status& status() const { return status_; }

  void spend(uint64_t units);
  void spend_on_search(uint64_t comparisons) { spend(comparisons / 16); }

  // For one use of each. A few lines can nest a type in itself until it is too large to compare or
  // print, and that is refused whatever is left.
  void spend_on(const Type& type);
  void spend_on(const Value& constant);

 private:
  uint64_t limit_;
  uint64_t spent_ = 0;
  GrowthMeter growth_;
  absl::Status status_;
};

}  // namespace sconce::ir

#endif  // SCONCE_IR_SCRIPT_CODE_BUDGET_H_
