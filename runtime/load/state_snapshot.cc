#include "sconce/runtime/load/state_snapshot.h"

#include <set>

#include "sconce/devices/status.h"
#include "sconce/devices/tensors/tensor_encoding.h"
#include "sconce/ir/containers.h"
#include "sconce/ir/passes/effects.h"
#include "sconce/ir/passes/value_walk.h"

namespace sconce::internal {

absl::StatusOr<StateSnapshot> StateSnapshot::take(const ir::Program& program, bool has_state) {
  StateSnapshot snapshot;
  if (!has_state) return snapshot;
  const ir::WrittenTensors written = ir::find_written_tensors(program);
  std::set<const Storage*> copied;
  SCONCE_RETURN_IF_ERROR(ir::walk_program(program, [&](const Value& value, const ir::Site& site) {
    if (value.is_object()) snapshot.containers_.push_back({value, value.as_object()->slots});
    if (value.is_list()) snapshot.containers_.push_back({value, value.as_list()->items});
    if (value.is_dict()) snapshot.containers_.push_back({value, {}, value.as_dict()->entries()});
    if (!value.is_tensor()) return absl::OkStatus();
    snapshot.views_.emplace_back(value.as_tensor(), alias_of(value.as_tensor()));
    const Ref<Storage>& storage = value.as_tensor().storage();
    const bool is_weight = site.is_constant || site.role == ir::Field::Role::kParameter;
    if (!(is_weight ? written.weights : written.others) || storage->device().is_meta() ||
        !copied.insert(storage.get()).second) {
      return absl::OkStatus();
    }
    snapshot.bytes_.push_back({storage, storage->deferred_copy(Device::cpu()), storage->version()});
    return snapshot.bytes_.back().copy->place(host_memory(), Device::cpu());
  }));
  return snapshot;
}

absl::Status StateSnapshot::restore() const {
  for (const auto& [value, items, entries] : containers_) {
    if (value.is_object()) value.as_object()->slots = items;
    if (value.is_list()) value.as_list()->items = items;
    if (value.is_dict()) value.as_dict()->clear();
    for (const auto& [key, item] : entries) value.as_dict()->set(key, item);
  }
  for (const auto& [tensor, earlier] : views_) rebind(tensor, earlier);
  for (const auto& [storage, copy, version] : bytes_) {
    if (storage->version() != version)
      SCONCE_RETURN_IF_ERROR(storage->write(0, copy->handle(), copy->size()));
  }
  return absl::OkStatus();
}

}  // namespace sconce::internal
