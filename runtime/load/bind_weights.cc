#include "sconce/runtime/load/bind_weights.h"

#include <map>
#include <set>

#include "sconce/archive/read.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/status.h"
#include "sconce/devices/tensors/tensor_encoding.h"
#include "sconce/ir/passes/value_walk.h"
#include "sconce/runtime/load/attribute_path.h"
#include "sconce/runtime/move_value.h"

namespace sconce::internal {
namespace {

constexpr size_t kMostNamesShown = 8;

std::string some_of(const std::vector<std::string>& names) {
  const std::string shown = join(absl::MakeSpan(names).subspan(0, kMostNamesShown), ", ");
  if (names.size() <= kMostNamesShown) return shown;
  return concat(shown, " and ", names.size() - kMostNamesShown, " more");
}

// Each tensor of the program under its first name; with `every_name`, under all of them.
Named<Tensor> program_tensors(const ir::Program& program, bool every_name) {
  Named<Tensor> tensors;
  std::set<const void*> seen;
  ir::walk_program(program, [&](const Value& value, const ir::Site& site) {
    if (value.is_tensor() && (seen.insert(value.identity()).second || every_name)) {
      tensors.emplace_back(site.is_constant ? concat("a constant of ", site.path) : site.path,
                           value.as_tensor());
    }
    return absl::OkStatus();
  }).IgnoreError();  // The program has been walked before.
  return tensors;
}

bool fills_storage(const Tensor& tensor) {
  return is_dense(tensor) &&
         tensor.numel() * element_size(tensor.dtype()) == tensor.storage()->size();
}

struct Assignment {
  Tensor target;
  Tensor weight;
};

using Assignments = std::map<const Storage*, std::vector<Assignment>>;

absl::StatusOr<Assignments> match_names(const ir::Program& program, const Named<Tensor>& weights) {
  const Named<Tensor> tensors = program_tensors(program, true);
  const std::map<std::string, Tensor> by_path(tensors.begin(), tensors.end());
  Assignments assignments;
  std::vector<std::string> unexpected;
  for (const auto& [name, weight] : weights) {
    // A submodule that is used twice has paths that the walk does not list.
    const Value* attribute = find_attribute(program.root, name);
    const auto listed = by_path.find(name);
    const Tensor target = listed != by_path.end() ? listed->second
                          : attribute != nullptr  ? attribute->as_tensor()
                                                  : Tensor();
    if (!target.defined()) {
      unexpected.push_back(name);
      continue;
    }
    SCONCE_REQUIRE(weight.defined() && weight.sizes() == target.sizes(), "the weight ", name,
                   " must have the shape ", target.sizes(), ", but it is ", weight);
    SCONCE_REQUIRE(!weight.is_meta(), "the weight ", name, " is itself on meta, so it has no data");
    SCONCE_REQUIRE(!target.is_sparse() && !weight.is_sparse() && !is_quantized(target.dtype()) &&
                       !is_quantized(weight.dtype()),
                   "the weight ", name,
                   " is sparse or quantized, and only plain tensors can be bound");
    assignments[target.storage().get()].push_back({target, weight});
  }
  SCONCE_REQUIRE(unexpected.empty(),
                 "unexpected weights, which the module has no tensors for: ", some_of(unexpected));
  return assignments;
}

absl::Status check_complete(const ir::Program& program, const Assignments& assignments) {
  std::vector<std::string> missing;
  for (const auto& [name, tensor] : program_tensors(program, false)) {
    if (!tensor.is_meta()) continue;
    bool is_given = tensor.numel() == 0;
    if (const auto found = assignments.find(tensor.storage().get()); found != assignments.end()) {
      for (const Assignment& given : found->second) {
        is_given |= fills_storage(given.target) || is_same_view(given.target, tensor);
      }
    }
    if (!is_given) missing.push_back(name);
  }
  SCONCE_REQUIRE(missing.empty(),
                 "missing weights, which are on meta and so need data: ", some_of(missing));
  return absl::OkStatus();
}

absl::StatusOr<Ref<Storage>> filled_storage(Context& context, const std::vector<Assignment>& parts,
                                            Device device) {
  const auto& [target, weight] = parts.back();
  const Storage& old = *target.storage();
  if (fills_storage(target) && fills_storage(weight) && weight.dtype() == target.dtype() &&
      weight.strides() == target.strides() && encoding_of(weight) == nullptr) {
    return weight.storage()->deferred_copy(device);
  }
  // Assembled on the host, so that the device still gets a single copy.
  SCONCE_ASSIGN_OR_RETURN(
      const Tensor bytes,
      prim::full(context, {static_cast<int64_t>(old.size())}, 0, DType::kUInt8, Device::cpu()));
  if (!old.device().is_meta()) SCONCE_RETURN_IF_ERROR(old.read(0, bytes.raw_data(), old.size()));
  for (const Assignment& part : parts) {
    SCONCE_ASSIGN_OR_RETURN(const Value source, to_device(part.weight, Device::cpu()));
    const Tensor view =
        replace_storages(part.target, [&](const Ref<Storage>&) { return bytes.storage(); });
    SCONCE_RETURN_IF_ERROR(prim::copy(context, view, source.as_tensor()));
  }
  return device.is_cpu() ? bytes.storage() : bytes.storage()->deferred_copy(device);
}

}  // namespace

absl::StatusOr<Named<Tensor>> read_weights(std::string_view path) {
  SCONCE_ASSIGN_OR_RETURN(std::shared_ptr<const ByteSource> source, open_file(path));
  SCONCE_ASSIGN_OR_RETURN(const Value value, archive::read_value(std::move(source)));
  SCONCE_REQUIRE(value.is_dict(), path,
                 " is not a state_dict; save one with torch.save(model.state_dict(), path)");
  Named<Tensor> weights;
  for (const auto& [name, weight] : value.entries()) {
    SCONCE_REQUIRE(name.is_string() && weight.is_tensor(), path,
                   " is not a state_dict: its entry '", name,
                   "' is no tensor. From a training checkpoint, save the model's entry by itself");
    weights.emplace_back(name.as_string(), weight.as_tensor());
  }
  return weights;
}

absl::StatusOr<ir::Program> bind_weights(Context& context, const ir::Program& program,
                                         const Named<Tensor>& weights, Device device) {
  SCONCE_ASSIGN_OR_RETURN(const Assignments assignments, match_names(program, weights));
  SCONCE_RETURN_IF_ERROR(check_complete(program, assignments));
  if (device.is_meta()) return program;
  std::map<const Storage*, Ref<Storage>> filled;
  for (const auto& [storage, parts] : assignments) {
    SCONCE_ASSIGN_OR_RETURN(filled[storage], filled_storage(context, parts, device));
  }
  const auto new_storage = [&](const Ref<Storage>& storage) {
    Ref<Storage>& result = filled[storage.get()];
    // What is still on meta has no elements.
    if (!result && storage->device().is_meta())
      result = Storage::wrap(nullptr, 0)->deferred_copy(device);
    return result ? result : storage;
  };
  return ir::rewrite_program(
      program, [&](const Value& value, const ir::Site&) -> absl::StatusOr<Value> {
        return value.is_tensor() ? replace_storages(value.as_tensor(), new_storage) : value;
      });
}

std::vector<std::string> unbound_weights(const ir::Program& program) {
  std::vector<std::string> names;
  for (const auto& [name, tensor] : program_tensors(program, false)) {
    if (tensor.is_meta()) names.push_back(name);
  }
  return names;
}

}  // namespace sconce::internal
