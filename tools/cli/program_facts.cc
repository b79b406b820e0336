#include "sconce/tools/cli/program_facts.h"

#include <set>

#include "sconce/devices/status.h"
#include "sconce/devices/tensors/tensor_encoding.h"
#include "sconce/ir/passes/value_walk.h"

namespace sconce::cli {

absl::StatusOr<std::map<std::string, uint64_t>> bytes_by_device(const ir::Program& program) {
  std::map<std::string, uint64_t> bytes;
  std::set<const Storage*> seen;
  const auto count = [&](const Ref<Storage>& storage) {
    if (seen.insert(storage.get()).second) bytes[to_string(storage->device())] += storage->size();
    return storage;
  };
  SCONCE_RETURN_IF_ERROR(ir::walk_program(program, [&](const Value& value, const ir::Site&) {
    if (value.is_tensor()) replace_storages(value.as_tensor(), count);
    return absl::OkStatus();
  }));
  return bytes;
}

Value string_list(const std::vector<std::string>& strings) {
  return Value::list({strings.begin(), strings.end()});
}

std::vector<std::pair<Value, Value>> placement_fields(const Placement& placement) {
  return {{"kind", to_string(placement.kind)},
          {"where", placement.where},
          {"device", placement.device}};
}

}  // namespace sconce::cli
