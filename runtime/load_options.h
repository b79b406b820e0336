#ifndef SCONCE_RUNTIME_LOAD_OPTIONS_H_
#define SCONCE_RUNTIME_LOAD_OPTIONS_H_

#include <functional>
#include <string_view>

#include "sconce/ir/placement.h"

namespace sconce {

struct LoadOptions {
  DeviceRequest devices;

  // CPU threads for a call, the caller's included: 1 starts none, and 0 means one for each core.
  // Clones share them.
  int threads = 0;

  // Lets calls that recur on the CPU run as plans: fused, with packed weights. They are several
  // times faster, differ only in rounding, and hold a second copy of the weights that they pack.
  bool plans = true;

  // Makes it an error, rather than a detour through the CPU, when a device declines a primitive.
  bool strict = false;

  // Receive the model's own print() lines and warnings, on the calling thread. Each warning comes
  // once. Without them those are dropped.
  std::function<void(std::string_view)> on_print;
  std::function<void(std::string_view)> on_warning;
};

}  // namespace sconce

#endif  // SCONCE_RUNTIME_LOAD_OPTIONS_H_
