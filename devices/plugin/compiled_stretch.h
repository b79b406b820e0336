// Has a plug-in compile a stretch.
#ifndef SCONCE_DEVICES_PLUGIN_COMPILED_STRETCH_H_
#define SCONCE_DEVICES_PLUGIN_COMPILED_STRETCH_H_

#include <memory>

#include "sconce/devices/plan/recording.h"
#include "sconce/devices/plugin/sconce_plugin.h"

namespace sconce::plugin {

// Null if it declines. `plugin` must outlive the result, and `memory` is its backend.
absl::StatusOr<std::shared_ptr<Executable>> compile_stretch(const SconcePlugin& plugin,
                                                            DeviceMemory& memory,
                                                            const Recording& recording);

}  // namespace sconce::plugin

#endif  // SCONCE_DEVICES_PLUGIN_COMPILED_STRETCH_H_
