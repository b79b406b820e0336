// Decides which calls are recorded whole, and keeps their plans. Internal.
#ifndef SCONCE_RUNTIME_PLANS_PLAN_CACHE_H_
#define SCONCE_RUNTIME_PLANS_PLAN_CACHE_H_

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "sconce/devices/support/memory_budget.h"
#include "sconce/devices/support/mutex.h"
#include "sconce/runtime/plans/recorder.h"

namespace sconce::plans {

using FoundTensors = absl::InlinedVector<const Tensor*, 8>;

// A whole plan saves the interpreter's time, which matters to small models.
// Every other call runs in stretches, so nothing is lost where this cache gives up. Its policy:
//
// - A call is recorded the second time that its method sees those shapes and integers. The plan is
//   compiled when it first serves.
// - Calls that are alike in those may still differ in a float or an attribute. Up to four plans are
//   kept for them, and each recording that does not pay for itself doubles the wait for the next.
// - A call that cannot be recorded, as when it reads a tensor's values, is not tried again.
// - An attribute that keeps changing under plans is taken for state, and no longer for a constant.
// - When there are too many plans or they hold too much, the one that served longest ago goes.
// - Shapes that have no plan are forgotten when there are many.
//
// Safe to use from any thread.
class PlanCache final : public Cache {
 public:
  struct Advice {
    enum Kind : uint8_t { kInterpret, kRecord, kReplay };

    Kind kind;
    uint64_t key = 0;
    std::shared_ptr<const Plan> plan;
    std::unique_ptr<Runner> runner;  // Null if the caller must create one.
    FoundTensors found;
  };

  struct Request {
    int function;
    absl::Span<const Value> arguments;
    bool grad_enabled;
    uint64_t exact_layers;  // A plan that was made for others is dropped.
  };

  explicit PlanCache(Device device) : device_(device) {}

  Device device() const { return device_; }

  Advice advise(const Request& request);

  std::set<SlotKey> state_slots() const;
  void keep(uint64_t key, Recorder::Outcome outcome);
  void give_back(uint64_t key, std::unique_ptr<Runner> runner);

  // Inline, so that a build without plans links nothing else of this class.
  void give_way() override {
    const std::lock_guard lock(mutex_);
    for (auto& [key, entry] : entries_) entry.variants.clear();
    plan_count_ = plan_bytes_ = 0;
  }

 private:
  struct Variant {
    std::shared_ptr<const Plan> plan;
    std::shared_ptr<const void> charge;
    uint64_t last_use = 0;
    std::vector<std::unique_ptr<Runner>> idle;
    int64_t uses = 0;
  };

  // The calls of one function with one set of shapes.
  struct Entry {
    std::vector<Variant> variants;
    std::string obstacle;
    int64_t misses_until_recording = 1;
    int recordings = 0;  // Since one last paid for itself.
  };

  bool find_variant(Entry& entry, const Request& request, Advice& advice);
  void drop(Entry& entry, size_t variant);
  void make_room();

  const Device device_;
  mutable Mutex mutex_;
  std::unordered_map<uint64_t, Entry> entries_;
  std::set<SlotKey> state_slots_;
  // How often each has spoiled a plan that had hardly served.
  std::map<SlotKey, int> early_changes_;
  uint64_t clock_ = 0;
  size_t plan_count_ = 0;
  size_t plan_bytes_ = 0;
};

}  // namespace sconce::plans

#endif  // SCONCE_RUNTIME_PLANS_PLAN_CACHE_H_
