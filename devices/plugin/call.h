// Turns a plug-in's errors into statuses.
#ifndef SCONCE_DEVICES_PLUGIN_CALL_H_
#define SCONCE_DEVICES_PLUGIN_CALL_H_

#include <cstring>
#include <string_view>

#include "sconce/devices/plugin/sconce_plugin.h"
#include "sconce/devices/status.h"

namespace sconce::plugin {

inline absl::StatusCode status_code(SconceCode code) {
  switch (code) {
    case SCONCE_OUT_OF_MEMORY:
      return absl::StatusCode::kResourceExhausted;
    case SCONCE_INVALID_ARGUMENT:
      return absl::StatusCode::kInvalidArgument;
    case SCONCE_UNAVAILABLE:
      return absl::StatusCode::kUnavailable;
    case SCONCE_OUT_OF_RANGE:
      return absl::StatusCode::kOutOfRange;
    default:
      return absl::StatusCode::kInternal;
  }
}

// Calls one of the plug-in's functions that take a SconceError last.
template <typename Function, typename... Arguments>
absl::Status call(const SconcePlugin& plugin, Function function, Arguments... arguments) {
  SconceError error = {sizeof(SconceError)};
  const SconceCode code = function(arguments..., &error);
  if (code == SCONCE_OK) return absl::OkStatus();
  const std::string_view message(error.message, strnlen(error.message, sizeof(error.message)));
  return make_error(
      status_code(code),
      {"the ", plugin.name, " plug-in failed: ", message.empty() ? "it gave no reason" : message});
}

}  // namespace sconce::plugin

#endif  // SCONCE_DEVICES_PLUGIN_CALL_H_
