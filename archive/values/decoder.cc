#include "sconce/archive/values/decoder.h"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

#include "sconce/archive/arrays/deferred.h"
#include "sconce/archive/bytes.h"
#include "sconce/archive/values/globals.h"
#include "sconce/archive/values/script_objects.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/headroom.h"
#include "sconce/ir/containers.h"
#include "sconce/ir/typing.h"

namespace sconce::archive {
namespace {

using Kind = PickleNode::Kind;

bool has_kinds(const PickleNode& tuple, std::initializer_list<Kind> kinds) {
  return tuple.kind == Kind::kTuple && tuple.items.size() >= kinds.size() &&
         std::equal(kinds.begin(), kinds.end(), tuple.items.begin(),
                    [](Kind kind, const PickleNode* item) { return item->kind == kind; });
}

class Decoder {
 public:
  Decoder(const DecodeOptions& options, const Limits& limits) : options_(options), limits_(limits) {
    for (const Value& entry : options.tensor_table) {
      counted_[entry.as_tensor().storage().get()] = entry.as_tensor().storage();
    }
  }

  absl::StatusOr<Value> decode(const PickleNode& node, int depth) {
    return node.is_shared ? decode_shared(node, depth) : build(node, depth);
  }

 private:
  // A shared value is built once, but each use adds its height and size to those of the whole.
  struct Shared {
    std::optional<Value> value;  // Empty while it is being built.
    int height = 0;
    uint64_t size = 0;
  };

  absl::Status grow(int depth, uint64_t size) {
    constexpr uint64_t kBytesPerValue = 64;
    deepest_ = std::max(deepest_, depth);
    size_ += size;
    if (depth >= ir::kMaxValueDepth) {
      return resource_exhausted("values are nested more than ", ir::kMaxValueDepth, " deep");
    }
    if (size_ <= limits_.max_unshared_values) return growth_.add(kBytesPerValue);
    return over_limit("values if every use of a shared one counts", "max_unshared_values",
                      limits_.max_unshared_values);
  }

  absl::StatusOr<Value> decode_shared(const PickleNode& node, int depth) {
    const auto [entry, is_new] = shared_.try_emplace(&node);
    Shared& shared = entry->second;
    if (!is_new) {
      if (!shared.value) return unimplemented("a value contains itself, which is not supported");
      SCONCE_RETURN_IF_ERROR(grow(depth + shared.height, shared.size));
      return *shared.value;
    }
    const int deepest_outside = std::exchange(deepest_, depth);
    const uint64_t size_before = size_;
    SCONCE_ASSIGN_OR_RETURN(Value value, build(node, depth));
    shared = {value, deepest_ - depth, size_ - size_before};
    deepest_ = std::max(deepest_, deepest_outside);
    return value;
  }

  absl::StatusOr<Value> build(const PickleNode& node, int depth) {
    SCONCE_RETURN_IF_ERROR(grow(depth, 1 + node.text.size() / sizeof(Value)));
    switch (node.kind) {
      case Kind::kNone:
        return Value();
      case Kind::kBool:
        return node.integer != 0;
      case Kind::kInt:
        return node.integer;
      case Kind::kFloat:
        return std::bit_cast<double>(node.integer);
      case Kind::kText:
      case Kind::kBytes:
        return node.text;
      case Kind::kTuple:
      case Kind::kList:
      case Kind::kSet:
        return build_sequence(node, depth);
      case Kind::kDict:
        return add_entries(node, Value::dict({}), depth);
      case Kind::kGlobal:
        return global_value(node.text);
      case Kind::kCall:
        return note_leaf(node, build_call(node, depth));
      case Kind::kPersistentId:
        return note_leaf(node, build_storage(node));
      case Kind::kWideInt:
        break;
    }
    return unimplemented("an integer does not fit in 64 signed bits. Save it as a string");
  }

  absl::StatusOr<Value> note_leaf(const PickleNode& node, absl::StatusOr<Value> value) const {
    if (options_.transcript != nullptr && value.ok() &&
        (value->is_tensor() || value->is_device())) {
      options_.transcript->leaves.emplace_back(&node, *value);
    }
    return value;
  }

  absl::StatusOr<Value> build_sequence(const PickleNode& node, int depth) {
    std::vector<Value> items(node.items.size());
    for (size_t i = 0; i < items.size(); ++i) {
      SCONCE_ASSIGN_OR_RETURN(items[i], decode(*node.items[i], depth + 1));
    }
    if (node.kind == Kind::kTuple) return Value::tuple(std::move(items));
    return Value::list(std::move(items));
  }

  absl::StatusOr<Value> add_entries(const PickleNode& node, Value dict, int depth) {
    for (size_t i = 0; i < node.items.size(); i += 2) {
      SCONCE_ASSIGN_OR_RETURN(Value key, decode(*node.items[i], depth + 1));
      SCONCE_ASSIGN_OR_RETURN(Value item, decode(*node.items[i + 1], depth + 1));
      dict.as_dict()->set(std::move(key), std::move(item));
    }
    return dict;
  }

  absl::StatusOr<Value> build_call(const PickleNode& node, int depth) {
    const std::string& name = node.callee->text;
    SCONCE_ASSIGN_OR_RETURN(const Value argument, decode(*node.argument, depth + 1));
    GlobalCall call{argument.items(), Value(), options_.is_big_endian, options_.tensor_table};
    if (node.state != nullptr) {
      SCONCE_ASSIGN_OR_RETURN(call.state, decode(*node.state, depth + 1));
    }
    if (!node.items.empty() && name != "collections.OrderedDict") {
      return data_loss("the pickle adds items to the result of ", printable(name));
    }
    if (options_.compiler != nullptr && is_script_name(name)) {
      return build_instance(*options_.compiler, name, argument, call.state);
    }
    SCONCE_ASSIGN_OR_RETURN(Value result, call_global(name, call));
    SCONCE_RETURN_IF_ERROR(count_storage(result.as_tensor()));
    if (options_.compiler != nullptr && name == "torch.jit._pickle.restore_type_tag") {
      return apply_type_tag(result, call[1].as_string());
    }
    return add_entries(node, std::move(result), depth);
  }

  // A few bytes of pickle can ask for one more converted copy of a storage, over and over.
  absl::Status count_storage(const Tensor& tensor) {
    constexpr double kWidestConversion = 16;
    if (!tensor.defined() || tensor.is_meta()) return absl::OkStatus();
    const Ref<Storage>& storage = tensor.storage();
    if (!counted_.try_emplace(storage.get(), storage).second) return absl::OkStatus();
    counted_bytes_ += static_cast<double>(storage->size());
    const double saved_bytes = record_bytes_ + static_cast<double>(size_ * sizeof(Value));
    const auto slack = static_cast<double>(limits_.max_metadata_bytes);
    if (counted_bytes_ <= kWidestConversion * saved_bytes + slack) return absl::OkStatus();
    return over_limit("bytes of copies of its own storages", "max_metadata_bytes",
                      limits_.max_metadata_bytes);
  }

  absl::StatusOr<Value> apply_type_tag(const Value& container, std::string_view tag) const {
    SCONCE_ASSIGN_OR_RETURN(const ir::TypePtr type, options_.compiler->parse_type(tag));
    absl::StatusOr<Value> typed = ir::conform(container, type);
    if (typed.ok()) return typed;
    return data_loss("a container does not have its saved type: ", typed.status().message());
  }

  absl::StatusOr<Ref<Storage>> open_storage(const StorageId& id) const {
    if (id.device.is_meta()) return Storage::meta(id.bytes());
    if (id.numel == 0) return storage_of_record({}, id.device);
    SCONCE_ASSIGN_OR_RETURN(const Record record, options_.find_storage(id.key));
    if (record.size / element_size(id.dtype) != id.numel) {
      return data_loss("the record ", printable(record.name), " has ", record.size, " bytes, but ",
                       id.numel, " elements of ", id.dtype, " were saved in it");
    }
    Ref<Storage> storage = storage_of_record(record, id.device);
    return options_.is_big_endian ? swap_bytes(storage, id.dtype) : storage;
  }

  // The eager dialect repeats the id for every use, so storages are shared by key.
  absl::StatusOr<Value> build_storage(const PickleNode& node) {
    SCONCE_ASSIGN_OR_RETURN(const StorageId id, parse_storage_id(node));
    SCONCE_RETURN_IF_ERROR(grow(0, id.key.size() / sizeof(Value)));
    Ref<Storage>& storage = storages_[id.key];
    if (!storage) {
      SCONCE_ASSIGN_OR_RETURN(storage, open_storage(id));
      if (!id.device.is_meta()) record_bytes_ += static_cast<double>(storage->size());
    }
    absl::StatusOr<Tensor> whole =
        Tensor::view_of(storage, id.dtype, {id.view_numel}, {1}, id.view_offset);
    if (!whole.ok()) return data_loss("two ids disagree on storage ", printable(id.key));
    return *std::move(whole);
  }

  const DecodeOptions& options_;
  const Limits& limits_;
  std::map<const PickleNode*, Shared> shared_;
  std::map<std::string_view, Ref<Storage>> storages_;
  std::map<const Storage*, Ref<Storage>> counted_;
  double counted_bytes_ = 0;
  double record_bytes_ = 0;
  int deepest_ = 0;
  uint64_t size_ = 0;
  GrowthMeter growth_;
};

}  // namespace

absl::StatusOr<StorageId> parse_storage_id(const PickleNode& persistent_id) {
  const std::vector<const PickleNode*>& items = persistent_id.argument->items;
  const bool is_id = has_kinds(*persistent_id.argument,
                               {Kind::kText, Kind::kGlobal, Kind::kText, Kind::kText, Kind::kInt});
  const std::optional<DType> dtype = is_id ? storage_class_dtype(items[1]->text) : std::nullopt;
  if (!dtype || items[0]->text != "storage" || !count_elements({items[4]->integer}).ok()) {
    return data_loss("the pickle is damaged: a persistent id does not describe a storage");
  }
  SCONCE_ASSIGN_OR_RETURN(const Device device, Device::parse(items[3]->text));
  StorageId id{items[2]->text, *dtype, device, items[4]->integer, 0, items[4]->integer};
  if (items.size() > 5 && has_kinds(*items[5], {Kind::kText, Kind::kInt, Kind::kInt})) {
    id.view_offset = items[5]->items[1]->integer;
    id.view_numel = items[5]->items[2]->integer;
  }
  return id;
}

absl::Status check_global(std::string_view name) { return global_value(name).status(); }

absl::Status check_script_global(std::string_view name) {
  return is_script_name(name) ? absl::OkStatus() : check_global(name);
}

absl::StatusOr<Value> decode(const Pickle& pickle, const DecodeOptions& options,
                             const Limits& limits) {
  return Decoder(options, limits).decode(*pickle.root, 0);
}

}  // namespace sconce::archive
