#include "sconce/devices/plan/planner.h"

#include "sconce/devices/plan/stretch_queue.h"
#include "sconce/devices/plan/weight.h"

namespace sconce::plan {
namespace {

class StretchPlanner final : public Planner {
 public:
  StretchPlanner(bool allows_winograd, MemoryBudget* budget) : shared_{allows_winograd} {
    if (budget != nullptr) budget->enlist(shared_.cache);
  }

  absl::Status run(Context& context, StretchListener* listener,
                   absl::FunctionRef<absl::Status()> work) override {
    StretchQueue queue(shared_, context, listener);
    const RuntimeScope watched(&queue);
    context.queue = &queue;
    absl::Status status = work();
    status.Update(queue.flush("the call ends"));
    context.queue = nullptr;
    if (queue.has_seen_launches() && !shared_.is_warm) warm_up();
    return status;
  }

  void warm_up() override { shared_.is_warm = true; }
  void mark_weight(Storage& storage) override { Weight::mark_loaded(storage); }

  void note_replacement(const Storage& old, Storage& replacement) override {
    const Weight* weight = Weight::find(old);
    if (weight == nullptr) return;
    if (weight->is_constant()) shared_.cache->give_way();
    Weight::of(replacement);
  }

  const Lineage& lineage() const override { return shared_.lineage; }

 private:
  StretchQueue::Shared shared_;
};

}  // namespace

std::shared_ptr<Planner> make_planner(bool allows_winograd, MemoryBudget* budget) {
  return std::make_shared<StretchPlanner>(allows_winograd, budget);
}

}  // namespace sconce::plan
