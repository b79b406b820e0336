#include "sconce/runtime/saving/convert.h"

#include <unordered_map>
#include <unordered_set>

#include "sconce/archive/read.h"
#include "sconce/archive/values/transcriber.h"
#include "sconce/devices/prim/strides.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/guest.h"
#include "sconce/devices/tensors/tensor_encoding.h"
#include "sconce/ir/passes/remap_devices.h"
#include "sconce/ir/passes/value_walk.h"
#include "sconce/runtime/load/bind_weights.h"
#include "sconce/runtime/ops/table/operator_table.h"
#include "sconce/runtime/ops/table/read_program.h"
#include "sconce/runtime/saving/save_program.h"

namespace sconce {
namespace {

using Source = std::shared_ptr<const ByteSource>;

// The storages that `request` sends to meta and that a state_dict can fill again.
absl::StatusOr<std::unordered_map<const Storage*, Ref<Storage>>> find_hollow_storages(
    const ir::Program& program, const DeviceRequest& request) {
  std::unordered_map<const Storage*, Ref<Storage>> hollow;
  std::unordered_set<const void*> weights;
  std::unordered_set<const Storage*> covered;  // By one weight alone.
  std::vector<Tensor> tensors;
  SCONCE_RETURN_IF_ERROR(ir::walk_program(program, [&](const Value& value, const ir::Site& site) {
    if (!value.is_tensor()) return absl::OkStatus();
    const Tensor& tensor = tensors.emplace_back(value.as_tensor());
    const Placement::Kind kind = site.role == ir::Field::Role::kBuffer
                                     ? Placement::Kind::kBuffer
                                     : Placement::Kind::kParameter;
    if (site.is_slot && site.role != ir::Field::Role::kAttribute &&
        encoding_of(tensor) == nullptr &&
        ir::decide(request, {kind, site.path, tensor.device()}).is_meta()) {
      const Storage* storage = tensor.storage().get();
      hollow.try_emplace(storage, Storage::meta(storage->size()));
      weights.insert(value.identity());
      if (is_dense(tensor) && tensor.numel() * element_size(tensor.dtype()) == storage->size()) {
        covered.insert(storage);
      }
    }
    return absl::OkStatus();
  }));
  for (const Tensor& tensor : tensors) {
    const Storage* storage = tensor.storage().get();
    if (!weights.contains(tensor.impl()) && !covered.contains(storage)) hollow.erase(storage);
  }
  return hollow;
}

absl::StatusOr<ir::Program> drop_weights(const ir::Program& program, const DeviceRequest& request) {
  SCONCE_ASSIGN_OR_RETURN(const auto hollow, find_hollow_storages(program, request));
  if (hollow.empty()) return program;
  const auto new_storage = [&hollow](const Ref<Storage>& storage) {
    const auto found = hollow.find(storage.get());
    return found == hollow.end() ? storage : found->second;
  };
  return ir::rewrite_program(
      program, [&](const Value& value, const ir::Site&) -> absl::StatusOr<Value> {
        return value.is_tensor() ? replace_storages(value.as_tensor(), new_storage) : value;
      });
}

DeviceRequest with_cpu_for_meta(DeviceRequest request) {
  const auto real = [](Device device) { return device.is_meta() ? Device::cpu() : device; };
  if (request.device) request.device = real(*request.device);
  for (auto& [source, target] : request.map) target = real(target);
  if (request.choose) {
    request.choose = [real, choose = std::move(request.choose)](const Placement& placement) {
      const std::optional<Device> chosen = choose(placement);
      return chosen ? real(*chosen) : chosen;
    };
  }
  return request;
}

// The weights take the device of the tensors that they join.
absl::StatusOr<ir::Program> bind_weights(const ir::Program& program, std::string_view path) {
  SCONCE_ASSIGN_OR_RETURN(const Named<Tensor> weights, internal::read_weights(path));
  std::optional<Device> device;
  SCONCE_RETURN_IF_ERROR(ir::walk_program(program, [&](const Value& value, const ir::Site& site) {
    if (!device && value.is_tensor() && site.is_slot && !value.as_tensor().is_meta()) {
      device = value.as_tensor().device();
    }
    return absl::OkStatus();
  }));
  Context context;
  return internal::bind_weights(context, program, weights, device.value_or(Device::cpu()));
}

absl::Status convert_program(const Source& source, const archive::Destination& destination,
                             const ConvertOptions& options) {
  SCONCE_REQUIRE(options.format == CheckpointFormat::kZip, source->name(), " is a TorchScript ",
                 "archive, which is always a zip. The legacy format is for checkpoints");
  const ir::SchemaTable& schemas = internal::OperatorTable::instance();
  SCONCE_ASSIGN_OR_RETURN(ir::Program program, internal::read_program(source, options.file_limits));
  if (!options.weights.empty()) {
    SCONCE_ASSIGN_OR_RETURN(program, bind_weights(program, options.weights));
  }
  SCONCE_ASSIGN_OR_RETURN(program, drop_weights(program, options.devices));
  SCONCE_ASSIGN_OR_RETURN(const ir::Remapped remapped,
                          ir::remap_devices(program, with_cpu_for_meta(options.devices), schemas));
  return internal::save_program(remapped.program, destination);
}

absl::Status convert_checkpoint(const Source& source, const archive::Destination& destination,
                                const ConvertOptions& options) {
  SCONCE_REQUIRE(options.weights.empty(), source->name(), " is no model, so it takes no weights");
  archive::Transcript transcript;
  std::vector<Value> values(1);  // The whole comes first, so that placements are named by path.
  SCONCE_ASSIGN_OR_RETURN(values[0], archive::read_value(source, options.file_limits, &transcript));
  for (const auto& [node, leaf] : transcript.leaves) values.push_back(leaf);
  SCONCE_ASSIGN_OR_RETURN(const std::vector<Value> moved,
                          ir::remap_values(values, options.devices));
  const archive::Dialect dialect = internal::dialect_of(options.format);
  if (transcript.pickle.root == nullptr)
    return archive::write_checkpoint(moved[0], destination, dialect);
  for (size_t i = 1; i < moved.size(); ++i) {
    const Tensor& tensor = moved[i].as_tensor();
    Value& leaf = transcript.leaves[i - 1].second;
    // PyTorch has no quantized tensors on meta.
    if (tensor.defined() && tensor.is_meta() && is_quantized(tensor.dtype())) {
      leaf = replace_storages(leaf.as_tensor(), [](const Ref<Storage>& storage) {
        const bool stays = storage->device().is_cpu() || storage->device().is_meta();
        return stays ? storage : storage->deferred_copy(Device::cpu());
      });
    } else {
      leaf = moved[i];
    }
  }
  SCONCE_ASSIGN_OR_RETURN(const archive::EncodedValue encoded,
                          archive::transcribe(transcript, dialect));
  return archive::write_checkpoint(encoded, destination, dialect);
}

}  // namespace

absl::Status convert(std::string_view from, std::string_view to, const ConvertOptions& options) {
  return as_guest([&] {
    SCONCE_ASSIGN_OR_RETURN(const Source source, open_file(from));
    SCONCE_ASSIGN_OR_RETURN(const archive::FormatDescription format,
                            archive::describe_format(source, options.file_limits));
    archive::Destination destination(to);
    destination.on_progress = options.on_progress;
    return format.is_program ? convert_program(source, destination, options)
                             : convert_checkpoint(source, destination, options);
  });
}

}  // namespace sconce
