#include "sconce/archive/values/script_objects.h"

#include <utility>

#include "sconce/archive/bytes.h"
#include "sconce/devices/status.h"
#include "sconce/ir/containers.h"
#include "sconce/ir/typing.h"

namespace sconce::archive {
namespace {

absl::Status bad_convolution() {
  return data_loss("the state of a quantized convolution is damaged or of an unknown form");
}

// Appends the integers of a small tensor, whatever device it was saved on.
absl::Status append_settings(const Value& value, std::vector<Value>& config) {
  constexpr size_t kMostBytes = 1024;
  const Tensor& tensor = value.as_tensor();
  if (!tensor.defined() || !is_integer(tensor.dtype()) || tensor.storage()->size() > kMostBytes ||
      tensor.numel() > kMostBytes / sizeof(int64_t)) {
    return bad_convolution();
  }
  alignas(int64_t) char elements[kMostBytes];
  SCONCE_RETURN_IF_ERROR(tensor.copy_to(elements, tensor.numel(), tensor.dtype()));
  for (int64_t i = 0; i < tensor.numel(); ++i) {
    config.emplace_back(Scalar::load(tensor.dtype(), elements + i * element_size(tensor.dtype())));
  }
  return absl::OkStatus();
}

// From (weight, bias, strides, paddings, dilations, groups), with a tensor for every number.
absl::StatusOr<std::vector<Value>> config_of_form_1(absl::Span<const Value> state) {
  const size_t rank = state[2].items().size();
  if (rank > kMaxRank) return bad_convolution();
  std::vector<Value> config = {rank};
  for (const Value& numbers : state.subspan(2, 3)) {
    if (numbers.items().size() != rank) return bad_convolution();
    for (const Value& number : numbers.items()) {
      SCONCE_RETURN_IF_ERROR(append_settings(number, config));
    }
  }
  config.insert(config.end(), rank, 0);  // No output padding.
  SCONCE_RETURN_IF_ERROR(append_settings(state[5], config));
  config.emplace_back(0);  // Not transposed.
  return config;
}

// Forms 1 and 2 keep the settings in tensors, which placement would move out of the host's reach.
// Form 3 is (3, config: List[int], [None, weight, bias]).
absl::StatusOr<Value> to_convolution_form_3(const Value& state) {
  const absl::Span<const Value> parts = state.items();
  if (parts.size() == 3 && parts[0].as_int() == 3) return state;
  std::vector<Value> config;
  std::vector<Value> tensors;
  if (parts.size() == 6) {
    SCONCE_ASSIGN_OR_RETURN(config, config_of_form_1(parts));
    tensors = {Value(), parts[0], parts[1]};
  } else if (parts.size() == 3 && parts[0].as_string() == "2" && parts[1].items().size() == 2 &&
             parts[2].items().size() == 1) {
    SCONCE_RETURN_IF_ERROR(append_settings(parts[1].items()[0], config));
    tensors = {Value(), parts[1].items()[1], parts[2].items()[0]};
  } else {
    return bad_convolution();
  }
  const ir::TypePtr type = ir::list_of(ir::optional_of(ir::simple_type(ir::TypeKind::kTensor)));
  SCONCE_ASSIGN_OR_RETURN(Value typed, ir::conform(Value::list(std::move(tensors)), type));
  return Value::tuple({3, ir::make_list(ir::TypeKind::kInt, std::move(config)), std::move(typed)});
}

absl::StatusOr<Value> builtin_state(std::string_view name, const Value& state) {
  name.remove_prefix(std::string_view("__torch__.torch.classes.").size());
  if (name == "quantized.Conv2dPackedParamsBase" || name == "quantized.Conv3dPackedParamsBase") {
    return to_convolution_form_3(state);
  }
  return state;  // That of an unknown class is only kept, for a copy that is saved.
}

absl::Status set_attributes(ir::Object& object, const Value& state) {
  const ir::Type& type = *object.type;
  for (size_t slot = 0; slot < type.fields.size(); ++slot) {
    const std::string& name = type.fields[slot].name;
    const Value* saved = state.is_dict() ? state.find(name) : nullptr;
    if (saved == nullptr) {
      return data_loss(type.name, " declares ", printable(name), ", but no value was saved for it");
    }
    // PyTorch lets any attribute be unset. Whatever then uses it fails.
    if (saved->is_none()) continue;
    SCONCE_ASSIGN_OR_RETURN(object.slots[slot],
                            conform_part(*saved, type.children[slot], name, type));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Value> conform_part(const Value& value, const ir::TypePtr& type,
                                   std::string_view part, const ir::Type& owner) {
  absl::StatusOr<Value> typed = ir::conform(value, type);
  if (typed.ok()) return typed;
  return data_loss(printable(part), " of ", owner.name,
                   " does not have its declared type: ", typed.status().message());
}

absl::StatusOr<Value> build_instance(ir::Compiler& compiler, std::string_view name,
                                     const Value& argument, const Value& state) {
  SCONCE_ASSIGN_OR_RETURN(const ir::TypePtr type, compiler.parse_type(name));
  if (type->kind == ir::TypeKind::kEnum) return compiler.enum_member(*type, argument);
  if (type->kind != ir::TypeKind::kClass) {
    return data_loss("the pickle makes an object of ", printable(name), ", which is no class");
  }
  Value instance = ir::make_object(type);
  ir::Object& object = *instance.as_object();
  if (ir::is_builtin_class_name(type->name)) {
    SCONCE_ASSIGN_OR_RETURN(object.slots[0], builtin_state(type->name, state));
    return instance;
  }
  SCONCE_ASSIGN_OR_RETURN(const ir::TypePtr state_type, compiler.state_type(*type));
  if (state_type) {
    SCONCE_ASSIGN_OR_RETURN(object.pending_state,
                            conform_part(state, state_type, "the state", *type));
  } else {
    SCONCE_RETURN_IF_ERROR(set_attributes(object, state));
  }
  return instance;
}

}  // namespace sconce::archive
