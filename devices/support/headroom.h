// Without exceptions, a small allocation that fails ends the process. So whatever a file can make
// grow stops with an error while the system still has room for those. Internal.
#ifndef SCONCE_DEVICES_SUPPORT_HEADROOM_H_
#define SCONCE_DEVICES_SUPPORT_HEADROOM_H_

#include <cstdint>

#include "absl/status/status.h"

namespace sconce {

// Says that this thread will soon take about `bytes` from the heap. Every few megabytes it asks the
// system whether there is room for them and for a reserve, and returns ResourceExhausted if not.
absl::Status expect_allocation(uint64_t bytes);

// Watches one stage of reading a file, which builds many small objects.
class GrowthMeter {
 public:
  // Takes about the bytes that a step builds. It fails if the total passes the memory budget, if
  // memory runs short, or on an interruption.
  absl::Status add(uint64_t bytes) {
    total_ += bytes;
    return total_ < next_check_ ? absl::OkStatus() : check();
  }

 private:
  static constexpr uint64_t kBytesBetweenChecks = uint64_t{4} << 20;

  absl::Status check();

  uint64_t total_ = 0;
  uint64_t next_check_ = kBytesBetweenChecks;
};

}  // namespace sconce

#endif  // SCONCE_DEVICES_SUPPORT_HEADROOM_H_
