#ifndef SCONCE_DEVICES_CPU_CPU_BACKEND_H_
#define SCONCE_DEVICES_CPU_CPU_BACKEND_H_

#include "sconce/devices/backend.h"

namespace sconce::cpu {

// Runs every primitive, which is what lets other backends decline any.
Backend& backend();

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_CPU_BACKEND_H_
