// Decides which launches of a call wait, and where a stretch ends.
#ifndef SCONCE_DEVICES_PLAN_STRETCH_QUEUE_H_
#define SCONCE_DEVICES_PLAN_STRETCH_QUEUE_H_

#include <atomic>
#include <memory>

#include "sconce/devices/plan/stretch.h"
#include "sconce/devices/prim/launch_queue.h"

namespace sconce::plan {

// Only launches that cannot fail wait, so every error is raised where it arises, with the state as
// it is then. A launch that is small, or that depends on nothing that waits, runs at once.
class StretchQueue final : public LaunchQueue {
 public:
  // What lasts from call to call.
  struct Shared {
    const bool allows_winograd;
    std::atomic<bool> is_warm = false;
    Lineage lineage;
    const std::shared_ptr<StretchCache> cache = std::make_shared<StretchCache>();
  };

  StretchQueue(Shared& shared, Context& context, StretchListener* listener)
      : shared_(shared), context_(context), listener_(listener), stretch_(shared.allows_winograd) {}

  absl::StatusOr<bool> take(const Launch& launch, bool is_staged) override;
  absl::Status flush(std::string_view reason) override;
  absl::Status on_host_access(const Storage& storage) override;

  bool has_seen_launches() const { return launches_seen_ > 0; }

 private:
  bool must_follow_stretch(const Launch& launch) const;
  bool has_indices_in_range(const Launch& launch);
  bool gains_by_waiting(const Launch& launch, Device device, bool follows);

  Shared& shared_;
  Context& context_;
  StretchListener* const listener_;
  Stretch stretch_;
  absl::Status failure_;
  int64_t launches_seen_ = 0;
  int small_launches_allowed_ = 0;
};

}  // namespace sconce::plan

#endif  // SCONCE_DEVICES_PLAN_STRETCH_QUEUE_H_
