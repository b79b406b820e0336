#ifndef SCONCE_DEVICES_PLUGIN_LOAD_PLUGIN_H_
#define SCONCE_DEVICES_PLUGIN_LOAD_PLUGIN_H_

#include <string_view>

#include "absl/status/status.h"
#include "sconce/devices/abseil.h"

struct SconcePlugin;

namespace sconce {

// Opens a shared library written against sconce_plugin.h and registers its device until the process
// ends. A plug-in is trusted code. `path` names a file and is never searched for; loading the same
// library again does nothing. Safe to call from any thread.
//
// Returns NotFound if there is no such file, InvalidArgument if it is no plug-in,
// FailedPrecondition if it was built for another major version of the interface, AlreadyExists if
// its device name is taken, or the error with which it failed to start.
absl::Status load_plugin(std::string_view path);

// The same for a plug-in that is linked into the program. `plugin` must never move or change.
absl::Status register_plugin(const SconcePlugin& plugin);

}  // namespace sconce

#endif  // SCONCE_DEVICES_PLUGIN_LOAD_PLUGIN_H_
