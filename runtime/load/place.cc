#include "sconce/runtime/load/place.h"

#include <unordered_map>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/expr.h"
#include "sconce/devices/registry.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/guest.h"
#include "sconce/devices/support/host_access.h"
#include "sconce/devices/support/memory_budget.h"
#include "sconce/devices/support/thread_pool.h"
#include "sconce/devices/tensors/tensor_encoding.h"
#include "sconce/devices/tensors/tracking.h"
#include "sconce/ir/passes/value_walk.h"
#include "sconce/runtime/load/weight_slab.h"
#include "sconce/runtime/move_value.h"

namespace sconce {
namespace {

// Below this, starting the threads costs more than they save.
constexpr size_t kBytesWorthThreads = size_t{4} << 20;

// Gives a tensor that a file flags as conjugated or negated its true values, in a new storage.
absl::Status resolve_flags(Context& context, const Tensor& tensor) {
  const Encoding* encoding = encoding_of(tensor);
  if (encoding == nullptr || (!encoding->conjugate && !encoding->negate)) return absl::OkStatus();
  const Tensor stored = alias_of(tensor);
  stored.impl()->encoding = nullptr;
  const prim::Expr value = encoding->conjugate ? prim::conj(stored) : stored;
  SCONCE_ASSIGN_OR_RETURN(const Tensor resolved,
                          prim::evaluate(context, encoding->negate ? -value : value));
  rebind(tensor, resolved);
  return absl::OkStatus();
}

enum class Kind : uint8_t { kValues, kWeights };

absl::Status place(Context& context, absl::Span<const Value> values, Kind kind,
                   absl::FunctionRef<absl::Status()> may_go_on) {
  std::optional<RuntimeScope> scope;
  if (!RuntimeScope::is_active()) scope.emplace();
  std::vector<Tensor> tensors;
  ir::ValueVisitor visitor;
  for (const Value& root : values) {
    SCONCE_RETURN_IF_ERROR(visitor.walk(root, {}, [&](const Value& value, const ir::Site&) {
      if (value.is_tensor()) tensors.push_back(value.as_tensor());
      return absl::OkStatus();
    }));
  }
  std::vector<Storage*> deferred;
  std::unordered_set<const Storage*> seen;
  for (const Tensor& tensor : tensors) {
    replace_storages(tensor, [&](const Ref<Storage>& storage) {
      if (storage->is_deferred() && seen.insert(storage.get()).second) {
        deferred.push_back(storage.get());
      }
      return storage;
    });
  }
  size_t bytes = 0;
  std::vector<Device> devices;
  for (const Storage* storage : deferred) {
    const absl::StatusOr<Device> device = resolve_device(storage->device());
    if (!device.ok())
      return annotate(device.status(), "cannot restore tensors as they were saved: ");
    devices.push_back(*device);
    bytes += storage->size();
  }

  std::optional<WeightSlab> slab;
  if (kind == Kind::kWeights) slab.emplace(deferred);
  std::vector<absl::Status> results(deferred.size());
  std::atomic<bool> failed = false;
  MemoryBudget* const budget = MemoryBudget::current();
  run_tasks(bytes < kBytesWorthThreads ? nullptr : context.threads, std::ssize(deferred),
            [&](int64_t i, int) {
              if (failed) return;
              const MemoryBudget::Scope charged(budget);
              results[i] = may_go_on();
              DeviceMemory* memory = slab ? slab->memory_for(i) : nullptr;
              if (memory == nullptr)
                memory = devices[i].is_cpu() ? &host_memory() : find_backend(devices[i]);
              if (results[i].ok()) results[i] = deferred[i]->place(*memory, devices[i]);
              if (!results[i].ok()) failed = true;
            });
  for (const absl::Status& result : results) SCONCE_RETURN_IF_ERROR(result);
  for (const Tensor& tensor : tensors) SCONCE_RETURN_IF_ERROR(resolve_flags(context, tensor));
  return absl::OkStatus();
}

absl::StatusOr<Value> transfer(const Value& value, Device device, bool always_copies) {
  SCONCE_ASSIGN_OR_RETURN(device, resolve_device(device));
  std::unordered_map<const Storage*, Ref<Storage>> moved;
  const auto move_storage = [&](const Ref<Storage>& storage) {
    Ref<Storage>& copy = moved[storage.get()];
    const bool stays =
        (storage->device() == device && !always_copies) || storage->device().is_meta();
    if (!copy) copy = stays ? storage : storage->deferred_copy(device);
    return copy;
  };
  const auto replace = [&](const Value& leaf, const ir::Site&) -> absl::StatusOr<Value> {
    return leaf.is_tensor() ? replace_storages(leaf.as_tensor(), move_storage) : leaf;
  };
  SCONCE_ASSIGN_OR_RETURN(Value result, ir::ValueRewriter().rewrite(value, {}, replace));
  Context context;
  SCONCE_RETURN_IF_ERROR(place_storages(context, {result}));
  return result;
}

}  // namespace

absl::Status place_storages(Context& context, absl::Span<const Value> values) {
  return place(context, values, Kind::kValues, absl::OkStatus);
}

absl::Status place_weights(Context& context, absl::Span<const Value> values,
                           absl::FunctionRef<absl::Status()> may_go_on) {
  return place(context, values, Kind::kWeights, may_go_on);
}

absl::StatusOr<Value> to_device(const Value& value, Device device) {
  return as_guest([&] { return transfer(value, device, false); });
}

absl::StatusOr<Value> copy_to_device(const Value& value, Device device) {
  return as_guest([&] { return transfer(value, device, true); });
}

absl::StatusOr<std::vector<Value>> place_arguments(const Value& call, Device device) {
  SCONCE_ASSIGN_OR_RETURN(const Value placed, copy_to_device(call, device));
  const auto wake = [](const Value& value, const ir::Site&) {
    const bool is_marked = value.is_tensor() && value.as_tensor().requires_grad();
    return is_marked ? mark_leaf(value.as_tensor(), true) : absl::OkStatus();
  };
  SCONCE_RETURN_IF_ERROR(ir::ValueVisitor().walk(placed, {}, wake));
  return std::vector<Value>(placed.items().begin(), placed.items().end());
}

}  // namespace sconce
