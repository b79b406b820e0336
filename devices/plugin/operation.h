// Translates launches, whose parameters change with Sconce, into the plug-ins' stable structs.
#ifndef SCONCE_DEVICES_PLUGIN_OPERATION_H_
#define SCONCE_DEVICES_PLUGIN_OPERATION_H_

#include "absl/functional/function_ref.h"
#include "sconce/devices/launch.h"
#include "sconce/devices/plugin/sconce_plugin.h"

namespace sconce::plugin {

// Calls `use` with the operation that stands for `launch`, unless the interface has none.
void with_operation(const Launch& launch, absl::FunctionRef<void(const SconceOperation&)> use);

}  // namespace sconce::plugin

#endif  // SCONCE_DEVICES_PLUGIN_OPERATION_H_
