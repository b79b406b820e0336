// Where launches wait, so that they can be planned together. Internal.
#ifndef SCONCE_DEVICES_PRIM_LAUNCH_QUEUE_H_
#define SCONCE_DEVICES_PRIM_LAUNCH_QUEUE_H_

#include <string_view>

#include "sconce/devices/context.h"
#include "sconce/devices/support/host_access.h"

namespace sconce {

// It must be the watcher of host access, or be told by that, so that a result is computed before
// anything looks at it. Once one of these has failed, all do.
class LaunchQueue : public HostAccessWatcher {
 public:
  // Returns false if the caller is to run the launch now. All that it depends on has then run.
  virtual absl::StatusOr<bool> take(const Launch& launch, bool is_staged) = 0;

  // Runs all that waits. `reason` is for profiles.
  virtual absl::Status flush(std::string_view reason) = 0;
};

}  // namespace sconce

#endif  // SCONCE_DEVICES_PRIM_LAUNCH_QUEUE_H_
