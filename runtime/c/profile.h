// Internal.
#ifndef SCONCE_RUNTIME_C_PROFILE_H_
#define SCONCE_RUNTIME_C_PROFILE_H_

#include "sconce/runtime/interpreter/profiler.h"

namespace sconce::c {

// Null unless sconce_profile_start has been called on this thread.
internal::Profiler* thread_profiler();

}  // namespace sconce::c

#endif  // SCONCE_RUNTIME_C_PROFILE_H_
