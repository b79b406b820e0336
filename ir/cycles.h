// Values are freed by counting their references, so none may come to hold itself. Internal.
#ifndef SCONCE_IR_CYCLES_H_
#define SCONCE_IR_CYCLES_H_

#include "sconce/ir/value.h"

namespace sconce::ir {

// Whether `items` may be put into `container`, a list, dict or object. It takes as long as a walk
// over them, unless the caller has the only reference to the container.
absl::Status check_no_cycle(const RefCounted& container, absl::Span<const Value> items);

}  // namespace sconce::ir

#endif  // SCONCE_IR_CYCLES_H_
