#ifndef SCONCE_DEVICES_BACKEND_H_
#define SCONCE_DEVICES_BACKEND_H_

#include <memory>
#include <string>

#include "absl/status/status.h"
#include "sconce/devices/context.h"
#include "sconce/devices/launch.h"
#include "sconce/devices/memory.h"

namespace sconce {

class Executable;
struct Recording;

// One type of device. Only the four methods of DeviceMemory are required: whatever a backend does
// not support is staged through the CPU. Any thread may call any method.
class Backend : public DeviceMemory {
 public:
  // Its indices run from 0 to this count less one.
  virtual int device_count() const { return 1; }

  // A few words for people, such as the product's name.
  virtual std::string description(int index) const { return {}; }

  // Whether run() takes this launch, given its primitive, parameters, dtypes and strides. It must
  // not touch the tensors' data: `sconce check` asks about tensors that have none.
  virtual bool supports(const Launch& launch) const { return false; }

  // Computes the outputs. Later launches and copies on this device must see the results.
  virtual absl::Status run(Context& context, int index, const Launch& launch) {
    return absl::UnimplementedError("the backend supports a primitive but does not run it");
  }

  // Internal. Whether it has compile(), and handles to which an offset can be added.
  virtual bool has_plans() const { return false; }

  // Internal. What repeats `recording` faster than its launches would, or null.
  virtual absl::StatusOr<std::shared_ptr<Executable>> compile(Context& context,
                                                              const Recording& recording) {
    return nullptr;
  }
};

}  // namespace sconce

#endif  // SCONCE_DEVICES_BACKEND_H_
