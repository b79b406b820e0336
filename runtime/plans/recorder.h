// Watches an interpreted call and writes down its plan. Internal.
//
// A storage is live if its values can differ between calls for which the guard holds. Only
// primitives that touch live storages are recorded; whatever else the call computes is a constant.
#ifndef SCONCE_RUNTIME_PLANS_RECORDER_H_
#define SCONCE_RUNTIME_PLANS_RECORDER_H_

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "sconce/devices/support/host_access.h"
#include "sconce/ir/schema.h"
#include "sconce/runtime/plans/plan.h"

namespace sconce::plans {

using SlotKey = std::pair<const void*, int>;

class Recorder final : public Observer, public HostAccessWatcher {
 public:
  struct Outcome {
    std::shared_ptr<const Plan> plan;  // Null if there is none, for one of these two reasons.
    std::vector<SlotKey> state;        // These attributes were wrongly taken for constants.
    std::string obstacle;
  };

  // The tensors in the attributes of `state` are variables. `next` also sees every launch.
  Recorder(Device device, absl::Span<const Value> arguments, std::set<SlotKey> state,
           Observer* next);

  // The interpreter calls these first, and then does the thing.
  void on_get(const Value& object, int slot);
  void on_get_all(const Value& object);
  void on_set(const Value& object, int slot);
  void on_new(const Value& object);
  void on_operator(const ir::Schema& schema, absl::Span<const Value* const> arguments,
                   const ir::Object* self);
  void refuse(std::string obstacle);

  void before_launch(const Launch& launch) override;
  void on_launch(const Launch& launch, bool staged) override;
  absl::Status on_host_access(const Storage& storage) override;

  bool is_empty() const { return plan_->recording.steps.empty(); }
  Outcome finish(const Value& result);

 private:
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
  bool is_fresh(const Storage& storage) const { return storage.serial() >= first_serial_; }
  bool is_live(const Tensor& tensor);
  Tracked& tracked(const Storage& storage) { return storages_[storage.serial()]; }

  void require_device(const Tensor& tensor);
  Pattern pattern_of(const Value& value, bool is_variable, int depth);
  int add_variable(const Tensor& tensor);
  void rely_on(const Ref<Storage>& storage);
  void note_state(const Storage& written);

  int add_buffer(Recording::Buffer buffer);
  void add_step(Recording::Step step);
  void note_constant_write(const Launch& launch, const Tensor& output);
  int freeze(const Ref<Storage>& storage);
  void make_live(const Tensor& tensor, bool keeps_contents);
  Recording::View view_of(const Tensor& tensor);
  void check_reach(const Tensor& tensor, int group);

  Recipe recipe_of(const Value& value, int depth);
  Plan::MadeTensor made_tensor(const Tensor& tensor);
  void check_nothing_moved();

  const uint64_t first_serial_ = Storage::next_serial();
  const std::set<SlotKey> state_;
  Observer* const next_;
  std::shared_ptr<Plan> plan_ = std::make_shared<Plan>();
  Outcome outcome_;
  Origin origin_ = {"the call", nullptr};
  size_t pattern_size_ = 0;
  int reading_ = -1;  // The attribute whose pattern is being made.

  std::unordered_map<uint64_t, Tracked> storages_;  // By serial.
  std::vector<std::pair<Tensor, const Storage*>> variables_;
  std::vector<std::pair<const Storage*, SlotKey>> constant_homes_;
  std::set<SlotKey> known_slots_;  // Read or written.
  std::set<SlotKey> written_slots_;
  std::unordered_map<const void*, Value> new_objects_;
  std::unordered_map<const void*, Value> old_containers_;
  std::unordered_set<const void*> built_containers_;
  std::unordered_map<const void*, int> made_tensors_;
};

}  // namespace sconce::plans

#endif  // SCONCE_RUNTIME_PLANS_RECORDER_H_
