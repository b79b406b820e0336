// The gradients of the host routines that have them.
#ifndef SCONCE_RUNTIME_OPS_LINALG_DERIVATIVES_H_
#define SCONCE_RUNTIME_OPS_LINALG_DERIVATIVES_H_

#include "sconce/devices/prim/host_routine.h"

namespace sconce::ops::linalg {

// The routine with its name, and with its derivative if there is one.
prim::HostRoutine describe_routine(decltype(prim::HostRoutine::function) function, int options);

}  // namespace sconce::ops::linalg

#endif  // SCONCE_RUNTIME_OPS_LINALG_DERIVATIVES_H_
