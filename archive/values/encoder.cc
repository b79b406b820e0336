#include "sconce/archive/values/encoder.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "sconce/devices/status.h"
#include "sconce/ir/containers.h"
#include "sconce/ir/typing.h"

namespace sconce::archive {
namespace {

// The function that types a list of these elements, or null if only a type tag can.
const char* list_builder(const ir::Type& element) {
  switch (element.kind) {
    case ir::TypeKind::kInt:
      return "torch.jit._pickle.build_intlist";
    case ir::TypeKind::kFloat:
      return "torch.jit._pickle.build_doublelist";
    case ir::TypeKind::kBool:
      return "torch.jit._pickle.build_boollist";
    case ir::TypeKind::kTensor:
      return "torch.jit._pickle.build_tensorlist";
    default:
      return nullptr;
  }
}

// Python's rule for the keys of a dict.
bool is_hashable(const Value& key, int depth) {
  if (key.is_list() || key.is_dict() || depth >= ir::kMaxValueDepth) return false;
  return std::all_of(key.items().begin(), key.items().end(),
                     [depth](const Value& item) { return is_hashable(item, depth + 1); });
}

class Encoder {
 public:
  Encoder(Dialect dialect, const GetState& get_state)
      : is_script_(dialect == Dialect::kScript), get_state_(get_state), tensors_(out_, dialect) {}

  absl::StatusOr<EncodedValue> run(const Value& value) {
    SCONCE_RETURN_IF_ERROR(put_value(value, 0));
    return tensors_.finish();
  }

 private:
  struct Remembered {
    uint32_t index;
    Value value;  // A state is a temporary, whose address must not be used again.
  };

  absl::Status put_value(const Value& value, int depth) {
    SCONCE_REQUIRE(depth < ir::kMaxValueDepth, "cannot save a value that contains itself or is ",
                   "nested more than ", ir::kMaxValueDepth, " deep");
    const bool is_shareable = value.is_tensor() || value.is_list() || value.is_tuple() ||
                              value.is_dict() || value.is_object();
    if (!is_shareable) return put_new(value, depth);
    if (const auto known = memo_.find(value.identity()); known != memo_.end()) {
      out_.recall(known->second.index);
      return absl::OkStatus();
    }
    SCONCE_RETURN_IF_ERROR(put_new(value, depth));
    memo_[value.identity()] = {out_.remember(), value};
    return absl::OkStatus();
  }

  absl::Status put_new(const Value& value, int depth) {
    using enum Value::Kind;
    switch (value.kind()) {
      case kNone:
        out_.put(Opcode::kNone);
        break;
      case kBool:
        out_.put_bool(value.as_bool());
        break;
      case kInt:
        out_.put_int(value.as_int());
        break;
      case kFloat:
        out_.put_float(value.as_float());
        break;
      case kComplex:
        put_complex(value.as_scalar());
        break;
      case kDevice:
        put_device(value.as_device());
        break;
      case kString:
        return put_string(value.as_string());
      case kTensor:
        return tensors_.put_tensor(value.as_tensor());
      case kTuple:
        return put_items(value, Opcode::kTuple, depth);
      case kList:
      case kDict:
        return is_script_ ? put_typed_container(value, depth) : put_container(value, depth);
      case kEnum:
        return put_enum(*value.as_enum(), depth);
      case kObject:
        return put_object(value, depth);
      case kFuture:
        return invalid_argument("cannot save a future. Wait for it and save its result");
    }
    return absl::OkStatus();
  }

  void put_complex(Scalar number) {
    out_.begin_call("builtins.complex");
    out_.put_float(number.to_double());
    out_.put_float(number.imag());
    out_.end_call();
  }

  // TorchScript would drop an index that is given apart, and Python takes either form.
  void put_device(Device device) {
    out_.begin_call("torch.device");
    out_.put_text(to_string(device));
    out_.end_call();
  }

  absl::Status put_string(std::string_view text) {
    SCONCE_REQUIRE(text.size() <= INT32_MAX, "cannot save a string of more than 2 GiB");
    is_script_ ? out_.put_text(text) : out_.put_text_or_bytes(text);
    return absl::OkStatus();
  }

  absl::Status put_items(const Value& sequence, Opcode end, int depth) {
    out_.put(Opcode::kMark);
    // By position and by copy, since a __getstate__ on the way can change the list.
    for (size_t i = 0; i < sequence.items().size(); ++i) {
      SCONCE_RETURN_IF_ERROR(put_value(Value(sequence.items()[i]), depth + 1));
    }
    out_.put(end);
    return absl::OkStatus();
  }

  absl::Status put_container(const Value& value, int depth) {
    out_.put(value.is_list() ? Opcode::kEmptyList : Opcode::kEmptyDict);
    if (value.is_list()) return put_items(value, Opcode::kAppends, depth);
    out_.put(Opcode::kMark);
    for (size_t i = 0; i < value.entries().size(); ++i) {
      const auto [key, item] = value.entries()[i];
      SCONCE_REQUIRE(is_hashable(key, depth), "cannot save a list or dict as a key, or inside one");
      SCONCE_RETURN_IF_ERROR(put_value(key, depth + 1));
      SCONCE_RETURN_IF_ERROR(put_value(item, depth + 1));
    }
    out_.put(Opcode::kSetItems);
    return absl::OkStatus();
  }

  absl::Status put_typed_container(const Value& value, int depth) {
    const ir::TypePtr type = ir::type_of(value);
    const char* builder = value.is_list() ? list_builder(*type->children[0]) : nullptr;
    builder != nullptr ? out_.begin_call(builder) : begin_type_tag(out_);
    SCONCE_RETURN_IF_ERROR(put_container(value, depth));
    builder != nullptr ? out_.end_call() : end_type_tag(out_, to_string(*type));
    return absl::OkStatus();
  }

  absl::Status put_enum(const ir::EnumMember& member, int depth) {
    if (is_script_) out_.put_global(member.type->name);
    SCONCE_RETURN_IF_ERROR(put_value(member.value, depth + 1));
    if (is_script_) out_.put(Opcode::kReduce);
    return absl::OkStatus();
  }

  absl::Status put_object(const Value& value, int depth) {
    const ir::Object& object = *value.as_object();
    SCONCE_REQUIRE(is_script_, "cannot save an object of ", object.type->name,
                   ": a checkpoint holds no code. Save its attributes instead");
    std::optional<Value> state = object.pending_state;
    if (!state && get_state_) {
      SCONCE_ASSIGN_OR_RETURN(state, get_state_(value));
    }
    if (!state && ir::is_builtin_class_name(object.type->name)) state = object.slots[0];
    out_.put_global(object.type->name);
    out_.put(Opcode::kEmptyTuple);
    out_.put(Opcode::kNewObject);
    SCONCE_RETURN_IF_ERROR(state ? put_value(*state, depth + 1) : put_attributes(object, depth));
    out_.put(Opcode::kBuild);
    return absl::OkStatus();
  }

  absl::Status put_attributes(const ir::Object& object, int depth) {
    out_.put(Opcode::kEmptyDict);
    out_.put(Opcode::kMark);
    for (size_t i = 0; i < object.type->fields.size(); ++i) {
      out_.put_text(object.type->fields[i].name);
      SCONCE_RETURN_IF_ERROR(put_value(Value(object.slots[i]), depth + 1));
    }
    out_.put(Opcode::kSetItems);
    return absl::OkStatus();
  }

  const bool is_script_;
  const GetState& get_state_;
  Pickler out_;
  TensorEncoder tensors_;
  std::unordered_map<const void*, Remembered> memo_;
};

}  // namespace

absl::StatusOr<EncodedValue> encode(const Value& value, Dialect dialect,
                                    const GetState& get_state) {
  return Encoder(dialect, get_state).run(value);
}

}  // namespace sconce::archive
