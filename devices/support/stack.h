// Gives work the stack that it needs, whatever thread the host calls from. Internal.
#ifndef SCONCE_DEVICES_SUPPORT_STACK_H_
#define SCONCE_DEVICES_SUPPORT_STACK_H_

#include <cstddef>

#include "absl/functional/function_ref.h"

namespace sconce {

// More than any stage takes at its limit of nesting, kernels and drivers included. Only the
// interpreter's calls nest without a fixed limit, and each of those asks for this much again.
inline constexpr size_t kStackRoom = size_t{768} << 10;

// Runs `work` on this thread with kStackRoom bytes of stack: its own if that has them, and else a
// spare one, which the thread keeps. Returns false, having run nothing, if there is no memory for
// that.
[[nodiscard]] bool run_with_stack_room(absl::FunctionRef<void()> work);

}  // namespace sconce

#endif  // SCONCE_DEVICES_SUPPORT_STACK_H_
