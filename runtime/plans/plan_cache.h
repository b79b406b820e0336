// Decides which calls are recorded, and keeps their plans. Internal.
#ifndef SCONCE_RUNTIME_PLANS_PLAN_CACHE_H_
#define SCONCE_RUNTIME_PLANS_PLAN_CACHE_H_

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "sconce/devices/support/mutex.h"
#include "sconce/runtime/plans/recorder.h"

namespace sconce::plans {

using FoundTensors = absl::InlinedVector<const Tensor*, 8>;

// A call is recorded the second time that its function sees those shapes, and its plan is compiled
// when it first serves. Safe to use from any thread.
class PlanCache {
 public:
  struct Advice {
    enum Kind : uint8_t {
      kInterpret,
      kPlanCallees,  // Interpret it, but the functions that it calls may have plans.
      kRecord,
      kReplay,
    };

    Kind kind;
    uint64_t key = 0;
    std::shared_ptr<const Plan> plan;
    std::unique_ptr<Runner> runner;  // Null if the caller must create one.
    FoundTensors found;
  };

  PlanCache(size_t functions, Device device) : device_(device), functions_(functions) {}

  Device device() const { return device_; }

  // With `is_urgent` a call that has no plan is recorded at once.
  Advice advise(int function, absl::Span<const Value> arguments, bool grad_enabled, bool is_urgent);

  std::set<SlotKey> state_slots() const;
  void keep(int function, uint64_t key, Recorder::Outcome outcome);
  void give_back(uint64_t key, std::unique_ptr<Runner> runner);

  // The plans for such arguments, or FailedPrecondition with what stands in their way.
  absl::StatusOr<std::vector<std::shared_ptr<const Plan>>> plans_for(
      int function, absl::Span<const Value> arguments) const;

 private:
  struct Variant {
    std::shared_ptr<const Plan> plan;
    std::vector<std::unique_ptr<Runner>> idle;
    uint64_t last_use = 0;
    int64_t uses = 0;
  };

  // The calls of one function with one set of shapes. Their attributes may still differ.
  struct Entry {
    std::vector<Variant> variants;
    std::string obstacle;
    int64_t misses_until_recording = 1;
    int recordings = 0;  // Lately.
  };

  struct FunctionHistory {
    std::atomic<bool> is_hopeless = false;
    size_t entries = 0;
    int refusals = 0;
    bool has_plans = false;
  };

  bool find_variant(Entry& entry, absl::Span<const Value> arguments, Advice& advice);
  void drop(Entry& entry, size_t variant);
  void make_room();

  const Device device_;
  mutable Mutex mutex_;
  std::vector<FunctionHistory> functions_;
  std::unordered_map<uint64_t, Entry> entries_;
  std::set<SlotKey> state_slots_;
  std::map<SlotKey, int> early_changes_;
  uint64_t clock_ = 0;
  size_t plan_count_ = 0;
  size_t plan_bytes_ = 0;
};

}  // namespace sconce::plans

#endif  // SCONCE_RUNTIME_PLANS_PLAN_CACHE_H_
