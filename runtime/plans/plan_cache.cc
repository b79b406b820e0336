#include "sconce/runtime/plans/plan_cache.h"

#include <algorithm>
#include <mutex>

#include "sconce/devices/prim/default_dtype.h"
#include "sconce/devices/status.h"
#include "sconce/devices/tensors/tracking.h"

namespace sconce::plans {
namespace {

constexpr size_t kMostPlans = 256;
constexpr size_t kMostPlanBytes = size_t{32} << 20;
constexpr size_t kBytesPerStep = 1024;  // With its compiled form, roughly.
constexpr size_t kMostEntries = 4096;
constexpr size_t kMostVariants = 4;
constexpr size_t kMostSlotsRemembered = 4096;

// A plan that has served this often has paid for itself.
constexpr int64_t kUsesToRepay = 16;
// After this many, a plan that has gone stale is not recorded again at once.
constexpr int kTries = 4;
constexpr int kLongestBackOff = 12;  // As a power of two.

class Hash {
 public:
  void add(uint64_t word) {
    constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    value_ = (value_ ^ word) * kGoldenRatio;
    value_ ^= value_ >> 32;
  }

  // It need not tell all calls apart: guards do that.
  void add(const Value& value, int depth) {
    constexpr size_t kMostItems = 8;
    if (value.is_tensor()) {
      add(2 * static_cast<uint64_t>(value.as_tensor().dtype()) +
          (is_tracked(value.as_tensor()) ? 1 : 0));
      for (const int64_t size : value.as_tensor().sizes()) add(size);
    }
    add(value.is_object() ? reinterpret_cast<uintptr_t>(value.identity())
                          : value.as_int() + value.items().size());
    if (depth == 0) return;
    for (const Value& item : value.items().subspan(0, kMostItems)) add(item, depth - 1);
    for (const auto& [key, item] : value.entries().subspan(0, kMostItems)) add(item, depth - 1);
  }

  uint64_t value() const { return value_; }

 private:
  uint64_t value_ = 1;
};

uint64_t key_of(int function, absl::Span<const Value> arguments, bool grad_enabled) {
  Hash hash;
  hash.add(2 * static_cast<uint64_t>(function) + (grad_enabled ? 1 : 0));
  hash.add(static_cast<uint64_t>(default_dtype().load()));
  for (const Value& argument : arguments) hash.add(argument, 2);
  return hash.value();
}

size_t bytes_of(const Plan& plan) {
  return plan.own_bytes + plan.recording.steps.size() * kBytesPerStep;
}

}  // namespace

bool PlanCache::find_variant(Entry& entry, const Request& request, Advice& advice) {
  for (size_t i = entry.variants.size(); i-- > 0;) {
    Variant& variant = entry.variants[i];
    const Guard& guard = variant.plan->guard;
    advice.found.resize(guard.variables.size());
    const auto [kind, changed] = variant.plan->exact_layers == request.exact_layers
                                     ? guard.check(request.arguments, absl::MakeSpan(advice.found))
                                     : Guard::Verdict{Guard::Verdict::kStale};
    if (kind == Guard::Verdict::kOtherCall) continue;
    if (kind == Guard::Verdict::kStale) {
      // A tensor that keeps changing between calls is state, though this function only reads it.
      if (changed != nullptr && variant.uses < kUsesToRepay) {
        const SlotKey slot(changed->object.identity(), changed->index);
        if (++early_changes_[slot] > 1) state_slots_.insert(slot);
      }
      entry.misses_until_recording =
          std::min<int64_t>(entry.misses_until_recording, entry.recordings / kTries * kUsesToRepay);
      drop(entry, i);
      continue;
    }
    variant.last_use = ++clock_;
    if (++variant.uses == kUsesToRepay) entry.recordings = 0;
    advice.plan = variant.plan;
    if (!variant.idle.empty()) {
      advice.runner = std::move(variant.idle.back());
      variant.idle.pop_back();
    }
    return true;
  }
  return false;
}

PlanCache::Advice PlanCache::advise(const Request& request) {
  Advice advice{Advice::kReplay, key_of(request.function, request.arguments, request.grad_enabled)};
  const std::lock_guard lock(mutex_);
  if (entries_.size() >= kMostEntries) {
    std::erase_if(entries_, [](const auto& entry) { return entry.second.variants.empty(); });
  }
  Entry& entry = entries_[advice.key];
  if (find_variant(entry, request, advice)) return advice;
  advice.kind = Advice::kInterpret;
  if (entry.obstacle.empty() && entry.misses_until_recording-- <= 0) {
    advice.kind = Advice::kRecord;
    entry.misses_until_recording = (int64_t{1} << entry.recordings) - 1;
    entry.recordings = std::min(entry.recordings + 1, kLongestBackOff);
  }
  return advice;
}

std::set<SlotKey> PlanCache::state_slots() const {
  const std::lock_guard lock(mutex_);
  return state_slots_;
}

void PlanCache::keep(uint64_t key, Recorder::Outcome outcome) {
  const std::lock_guard lock(mutex_);
  Entry& entry = entries_[key];
  if (state_slots_.size() + early_changes_.size() > kMostSlotsRemembered) {
    state_slots_.clear();
    early_changes_.clear();
  }
  state_slots_.insert(outcome.state.begin(), outcome.state.end());
  entry.obstacle = std::move(outcome.obstacle);
  while (!entry.obstacle.empty() && !entry.variants.empty()) drop(entry, 0);
  if (outcome.plan == nullptr) return;
  std::shared_ptr<const void> charge;
  if (MemoryBudget* budget = MemoryBudget::current()) {
    const size_t bytes = bytes_of(*outcome.plan) - outcome.plan->own_bytes;  // Those are counted.
    charge = budget->take(bytes, MemoryBudget::Use::kCached).value_or(nullptr);
    if (charge == nullptr)
      return void(entry.obstacle = "its plan does not fit in max_memory or max_cache_bytes");
  }
  if (entry.variants.size() == kMostVariants) {
    const auto oldest = std::min_element(
        entry.variants.begin(), entry.variants.end(),
        [](const Variant& a, const Variant& b) { return a.last_use < b.last_use; });
    drop(entry, oldest - entry.variants.begin());
  }
  ++plan_count_;
  plan_bytes_ += bytes_of(*outcome.plan);
  entry.variants.push_back({std::move(outcome.plan), std::move(charge), ++clock_});
  make_room();
}

void PlanCache::give_back(uint64_t key, std::unique_ptr<Runner> runner) {
  const std::lock_guard lock(mutex_);
  const auto entry = entries_.find(key);
  if (entry == entries_.end()) return;
  for (Variant& variant : entry->second.variants) {
    if (variant.plan.get() == &runner->plan()) return variant.idle.push_back(std::move(runner));
  }
}

void PlanCache::drop(Entry& entry, size_t variant) {
  --plan_count_;
  plan_bytes_ -= bytes_of(*entry.variants[variant].plan);
  entry.variants.erase(entry.variants.begin() + static_cast<ptrdiff_t>(variant));
}

void PlanCache::make_room() {
  while (plan_count_ > kMostPlans || (plan_count_ > 1 && plan_bytes_ > kMostPlanBytes)) {
    Entry* oldest = nullptr;
    size_t at = 0;
    for (auto& [key, entry] : entries_) {
      for (size_t i = 0; i < entry.variants.size(); ++i) {
        if (oldest != nullptr && entry.variants[i].last_use >= oldest->variants[at].last_use)
          continue;
        oldest = &entry;
        at = i;
      }
    }
    if (oldest == nullptr) return;
    drop(*oldest, at);
  }
}

}  // namespace sconce::plans
