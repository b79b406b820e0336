#include "sconce/devices/plan/computed_weights.h"

#include <algorithm>

#include "sconce/devices/plan/weight.h"
#include "sconce/devices/prim/strides.h"
#include "sconce/devices/registry.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/memory_budget.h"

namespace sconce::plan {
namespace {

// Four-bit integers to float32. Whatever grows more is being spread over a batch or a length.
constexpr size_t kMostGrowth = 8;

// Null unless the result can be kept.
const Storage* largest_constant_input(const Launch& launch) {
  const Storage* largest = nullptr;
  for (const Tensor& input : launch.inputs) {
    if (!input.defined()) continue;
    const Weight* weight = Weight::find(*input.storage());
    if (weight == nullptr || !weight->is_constant()) return nullptr;
    if (largest == nullptr || input.storage()->size() > largest->size())
      largest = input.storage().get();
  }
  return largest;
}

bool fills_one_new_storage(const Launch& launch) {
  const Tensor& output = launch.outputs[0];
  return output.defined() && std::ranges::count_if(launch.outputs, &Tensor::defined) == 1 &&
         !launch.reads_outputs && output.device().is_cpu() && output.storage()->is_blank() &&
         is_dense(output) &&
         output.numel() * element_size(output.dtype()) == output.storage()->size();
}

// Fills a storage as a file would, so that it can be parked like any other weight.
class LaunchSource final : public StorageSource {
 public:
  LaunchSource(Context& context, const Launch& launch) : context_(context), launch_(launch) {}

  absl::Status read(void* to, size_t bytes) const override {
    const MemoryBudget::Scope working_memory(MemoryBudget::current());
    std::vector<Tensor> outputs(launch_.outputs.size());
    SCONCE_ASSIGN_OR_RETURN(
        outputs[0], Recording::View::of(launch_.outputs[0], 0).in(Storage::wrap(to, bytes)));
    Launch redirected = launch_;
    redirected.outputs = outputs;
    return find_backend(Device::cpu())->run(context_, 0, redirected);
  }

 private:
  Context& context_;
  const Launch& launch_;
};

absl::StatusOr<Ref<Storage>> compute(Context& context, const Launch& launch) {
  const MemoryBudget::Scope cached(MemoryBudget::current(), MemoryBudget::Use::kCached);
  Ref<Storage> storage = Storage::deferred(Device::cpu(), launch.outputs[0].storage()->size(),
                                           make_ref<LaunchSource>(context, launch));
  SCONCE_RETURN_IF_ERROR(storage->place(host_memory(), Device::cpu()));
  Weight::mark_computed(*storage);
  return storage;
}

}  // namespace

bool reuse_computed_weight(Context& context, const Launch& launch) {
  const Storage* source = largest_constant_input(launch);
  if (source == nullptr || !has_key(launch.primitive) || !fills_one_new_storage(launch))
    return false;
  const Tensor& output = launch.outputs[0];
  const size_t bytes = output.storage()->size();
  if (bytes > kMostGrowth * source->size()) return false;

  Key key;
  add_to_key(key, launch);
  for (const Tensor& input : launch.inputs) add_to_key(key, input);
  add_to_key(key, Recording::View::of(output, 0));
  Weight& home = *Weight::find(*source);
  auto kept = std::static_pointer_cast<const Ref<Storage>>(home.find_derived(key));
  if (kept == nullptr) {
    if (!home.has_room_for(Weight::Derived::kComputed, bytes)) return false;
    const absl::StatusOr<Ref<Storage>> result = compute(context, launch);
    if (!result.ok()) return false;  // Running it as usual gives the error, or needs less room.
    kept = std::make_shared<const Ref<Storage>>(*result);
    home.keep(Weight::Derived::kComputed, std::move(key), kept, bytes);
  }
  output.storage()->mirror(*kept);
  return true;
}

}  // namespace sconce::plan
