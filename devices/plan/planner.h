// Runs calls in stretches.
//
// The interpreter runs as ever, so the real operators work out every shape, branch and counter. But
// launches wait in a queue until something needs a result: the host, a launch that cannot wait, or
// the end of the call. That stretch is then compiled, at the sizes and with the numbers that it
// has, and run. Packed weights stay with the weights, so compiling takes microseconds a launch.
#ifndef SCONCE_DEVICES_PLAN_PLANNER_H_
#define SCONCE_DEVICES_PLAN_PLANNER_H_

#include <cstdint>
#include <memory>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "sconce/devices/plan/recording.h"
#include "sconce/devices/support/memory_budget.h"

namespace sconce::plan {

class Lineage;

// Is told of the stretches of a call, and of their steps.
class StretchListener : public Executable::Listener {
 public:
  // A number for what is launching now, which comes back as the origin of a step.
  virtual int current_origin() = 0;
  virtual void on_stretch_end(size_t launches, std::string_view reason) = 0;
};

// A module and its clones share one. Any thread may use it.
class Planner {
 public:
  virtual ~Planner() = default;

  // Gives `context` a queue while `work` runs, and then runs what is left in it, even if `work` has
  // failed. `listener` may be null.
  virtual absl::Status run(Context& context, StretchListener* listener,
                           absl::FunctionRef<absl::Status()> work) = 0;

  // Nothing is queued or packed in the first call, which is often the only one, unless it is long
  // or this has been called.
  virtual void warm_up() = 0;

  // It came with the model, and is taken for a constant until it changes.
  virtual void mark_weight(Storage& storage) = 0;

  // One takes the place of the other as an attribute. If the old one was a weight, nothing holds on
  // to it, and the new one counts as a weight once it has stayed a while.
  virtual void note_replacement(const Storage& old, Storage& replacement) = 0;

  virtual const Lineage& lineage() const = 0;
};

// `budget` may be null.
std::shared_ptr<Planner> make_planner(bool allows_winograd, MemoryBudget* budget);

}  // namespace sconce::plan

#endif  // SCONCE_DEVICES_PLAN_PLANNER_H_
