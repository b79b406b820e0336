// The way in from the host's code. Internal.
#ifndef SCONCE_DEVICES_SUPPORT_GUEST_H_
#define SCONCE_DEVICES_SUPPORT_GUEST_H_

#include <optional>
#include <type_traits>
#include <utility>

#include "absl/status/status.h"
#include "sconce/devices/support/float_environment.h"
#include "sconce/devices/support/stack.h"

namespace sconce {

// Returns work(), which it runs with room on the stack. If memory is too short for that it returns
// ResourceExhausted or, where the result can hold no error, tries with the stack that there is.
template <typename Work>
auto with_stack_room(const Work& work) -> decltype(work()) {
  std::optional<decltype(work())> result;
  if (run_with_stack_room([&] { result.emplace(work()); })) return *std::move(result);
  if constexpr (std::is_constructible_v<decltype(work()), absl::Status>) {
    return absl::ResourceExhaustedError(
        "out of memory: this thread's stack is too small, and there is no room for a larger one");
  } else {
    return work();
  }
}

// The same in the default floating-point environment. Every public function that computes, or that
// follows the nesting of a file or a value, does its work through this.
template <typename Work>
auto as_guest(const Work& work) -> decltype(work()) {
  const DefaultFloatEnvironment environment;
  return with_stack_room(work);
}

}  // namespace sconce

#endif  // SCONCE_DEVICES_SUPPORT_GUEST_H_
