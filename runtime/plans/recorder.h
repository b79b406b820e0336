// Watches an interpreted call and writes down its plan. Internal.
//
// A storage is live if its values can differ between calls for which the guard holds. Only
// primitives that touch live storages are recorded; whatever else the call computes is a constant.
#ifndef SCONCE_RUNTIME_PLANS_RECORDER_H_
#define SCONCE_RUNTIME_PLANS_RECORDER_H_

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "sconce/devices/plan/lineage.h"
#include "sconce/devices/prim/launch_queue.h"
#include "sconce/devices/support/host_access.h"
#include "sconce/devices/support/memory_budget.h"
#include "sconce/ir/schema.h"
#include "sconce/runtime/ops/op.h"
#include "sconce/runtime/plans/plan.h"

namespace sconce::plans {

using SlotKey = std::pair<const void*, int>;

class Recorder final : public Observer, public HostAccessWatcher, public Cache {
 public:
  struct Outcome {
    std::shared_ptr<const Plan> plan;  // Null if there is none, for one of these two reasons.
    std::vector<SlotKey> state;        // These attributes were wrongly taken for constants.
    std::string obstacle;
  };

  // The tensors in the attributes of `state` are variables. It watches in place of the context's
  // observer and queue, and passes on to them what it sees.
  Recorder(Device device, absl::Span<const Value> arguments, std::set<SlotKey> state,
           const Context& context);

  // The interpreter calls these first, and then does the thing.
  void on_get(const Value& object, int slot);
  void on_get_all(const Value& object);
  // With `is_number`, the attribute gets the one element of `value`.
  void on_set(const Value& object, int slot, const Value& value, bool is_number = false);
  void on_new(const Value& object);
  void on_operator(const ir::Schema& schema, ops::Sees sees,
                   absl::Span<const Value* const> arguments, const ir::Object* self);
  void refuse(std::string obstacle);

  // Makes a number a variable, which `holder` has. Gives its index, or -1 if it has to stay a
  // constant.
  int vary_argument(size_t argument, const Tensor& holder);
  int vary_attribute(const Value& object, int slot, const Tensor& holder);
  void fix_number(int variable) { plan_->guard.variables[variable].is_fixed = true; }

  // Gives each attribute that views part of a new tensor a dense copy instead, so that the state
  // does not depend on the sizes of the call that left it.
  absl::Status compact_state(Context& context);

  void before_launch(const Launch& launch) override;
  void on_launch(const Launch& launch, bool staged) override;
  absl::Status on_host_access(const Storage& storage) override;
  bool minds_reads() const override { return true; }

  // Gives up the recording, if its own thread is short of memory.
  void give_way() override;

  // Once nothing waits in the queue.
  Outcome finish(const Value& result, const plan::Lineage& lineage, bool allows_winograd);

 private:
  // What is known of one storage.
  struct Tracked {
    int live = -1;       // Its buffer, once it is live.
    int frozen = -1;     // A constant buffer with the bytes that it has now.
    int group = -1;      // In the guard.
    int unchanged = -1;  // In the guard's storages.
    int result = -1;
    // While nothing else has written it, its fills, which are cheaper to repeat than to copy.
    std::optional<std::vector<Recording::Step>> fills = std::vector<Recording::Step>();
  };

  bool is_recording() const { return outcome_.obstacle.empty(); }
  // Whether this call made it.
  bool is_fresh(const Storage& storage) const { return storage.serial() >= first_serial_; }
  bool is_live(const Tensor& tensor);
  Tracked& tracked(const Storage& storage) { return storages_[storage.serial()]; }

  void require_device(const Tensor& tensor);
  Pattern pattern_of(const Value& value, bool is_variable, int depth);
  int add_variable(const Tensor& tensor);
  int vary(Pattern& pattern, const Tensor& holder);
  // The plan holds only for as long as this storage stays unchanged.
  void rely_on(const Ref<Storage>& storage);
  // A storage that was taken for a constant is written. The next recording knows it for state.
  void note_state(const Storage& written);

  int add_buffer(Recording::Buffer buffer);
  void add_step(Recording::Step step);
  void note_constant_write(const Launch& launch, const Tensor& output);
  // The constant buffer with the values that the storage has now.
  int freeze(const Ref<Storage>& storage);
  // From here on its values can differ between calls. Those so far come from a constant, if needed.
  void make_live(const Tensor& tensor, bool keeps_contents);
  Recording::View view_of(const Tensor& tensor);
  // A view that reaches past the caller's own tensor ties the plan to where that lies in its
  // storage.
  void check_reach(const Tensor& tensor, int group);

  Recipe recipe_of(const Value& value, int depth);
  Plan::MadeTensor made_tensor(const Tensor& tensor);
  void check_nothing_moved();
  // Has the steps that write its tensors recorded now, though they give the same in every call.
  void bring_to_life(const Value& value, int depth);
  void add_assignments();
  void show_from(const Recipe& recipe, int step);

  const uint64_t first_serial_ = Storage::next_serial();
  const std::set<SlotKey> state_;
  const std::thread::id thread_ = std::this_thread::get_id();
  Observer* const next_;
  LaunchQueue& queue_;
  std::shared_ptr<Plan> plan_ = std::make_shared<Plan>();
  Outcome outcome_;
  Origin origin_ = {"the call", nullptr};
  size_t pattern_size_ = 0;
  int reading_ = -1;  // The attribute whose pattern is being made.

  std::unordered_map<uint64_t, Tracked> storages_;  // By serial.
  std::vector<std::pair<Tensor, const Storage*>> variables_;
  // The attributes that hold each.
  std::unordered_multimap<const Storage*, SlotKey> constant_homes_;
  std::set<SlotKey> slots_with_constants_;
  std::set<SlotKey> known_slots_;  // Read or written.
  // Of a slot's assignments, only the last before each step that can fail is ever seen.
  struct Assigned {
    Slot slot;
    Value value;
    int step;
    bool is_number;
  };
  std::vector<Assigned> assigned_;
  std::map<SlotKey, size_t> latest_assignments_;  // Since the last such step.
  std::unordered_map<const void*, Value> new_objects_;
  std::unordered_map<const void*, Value> old_containers_;
  std::unordered_set<const void*> built_containers_;
  std::unordered_map<const void*, int> made_tensors_;
  std::vector<int> result_buffers_;
  std::unordered_set<const void*> constant_tensors_;
};

}  // namespace sconce::plans

#endif  // SCONCE_RUNTIME_PLANS_RECORDER_H_
