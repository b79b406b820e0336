// What the two halves of the example share.
#ifndef SCONCE_EXAMPLES_FOO_DEVICE_FOO_H_
#define SCONCE_EXAMPLES_FOO_DEVICE_FOO_H_

#include "sconce/devices/plugin/sconce_plugin.h"

// The bytes behind a handle. Only foo's own code can reach them.
char* foo_bytes(void* handle);

bool foo_supports(const SconceOperation* operation);
SconceCode foo_run(int32_t index, const SconceOperation* operation, SconceError* error);

#endif  // SCONCE_EXAMPLES_FOO_DEVICE_FOO_H_
