#ifndef SCONCE_DEVICES_PRIM_STAGING_H_
#define SCONCE_DEVICES_PRIM_STAGING_H_

#include "sconce/devices/context.h"
#include "sconce/devices/launch.h"

namespace sconce::prim {

// Copies the tensors of `launch` to the host, runs it on the CPU, and copies the outputs back.
// Strides and aliasing are kept, so the CPU sees what the device would have seen.
absl::Status run_on_host(Context& context, const Launch& launch);

}  // namespace sconce::prim

#endif  // SCONCE_DEVICES_PRIM_STAGING_H_
