// The C API's values, and the operators and devices that work on them.
#include <sstream>

#include "sconce/ir/containers.h"
#include "sconce/ir/typing.h"
#include "sconce/runtime/c/handles.h"
#include "sconce/runtime/move_value.h"
#include "sconce/runtime/saving/checkpoint.h"

namespace sconce::c {
namespace {

static_assert(SCONCE_KIND_TENSOR == static_cast<int>(Value::Kind::kTensor) &&
              SCONCE_KIND_FUTURE == static_cast<int>(Value::Kind::kFuture));

absl::StatusOr<Value> as_element(const SconceValue* item, const ir::TypePtr& type) {
  return type ? ir::conform(unwrap(item), type, ir::Conversions::kAsPython) : unwrap(item);
}

absl::StatusOr<ir::List*> read_list(SconceValue* list) {
  SCONCE_REQUIRE(unwrap(list).is_list(), "expected a list but found ", unwrap(list));
  return unwrap(list).as_list();
}

SconceValue* give_sequence(Value (*make)(std::vector<Value>), const SconceValue* const* items,
                           size_t count) {
  absl::StatusOr<std::vector<Value>> values = read_values(items, count);
  return values.ok() ? give(make(*std::move(values))) : nullptr;
}

}  // namespace

extern "C" {

SconceValue* sconce_none() { return give({}); }
SconceValue* sconce_bool(bool value) { return give(value); }
SconceValue* sconce_int(int64_t value) { return give(value); }
SconceValue* sconce_float(double value) { return give(value); }
SconceValue* sconce_complex(double real, double imag) { return give(Scalar::complex(real, imag)); }
SconceValue* sconce_dict() { return give(Value::dict({})); }

SconceValue* sconce_string(const char* bytes, size_t size) {
  return give(bytes == nullptr ? std::string() : std::string(bytes, size));
}

SconceValue* sconce_list(const SconceValue* const* items, size_t count) {
  return give_sequence(Value::list, items, count);
}

SconceValue* sconce_tuple(const SconceValue* const* items, size_t count) {
  return give_sequence(Value::tuple, items, count);
}

SconceStatus* sconce_device(const char* name, SconceValue** out) {
  return deliver_value(out, [&]() -> absl::StatusOr<Value> { return read_device(name); });
}

SconceValue* sconce_value_share(const SconceValue* value) { return give(unwrap(value)); }
void sconce_value_free(SconceValue* value) { delete reinterpret_cast<Value*>(value); }

SconceKind sconce_value_kind(const SconceValue* value) {
  return static_cast<SconceKind>(unwrap(value).kind());
}

bool sconce_value_is_same(const SconceValue* a, const SconceValue* b) {
  return unwrap(a).is_same(unwrap(b));
}

bool sconce_value_as_bool(const SconceValue* value) { return unwrap(value).as_bool(); }
int64_t sconce_value_as_int(const SconceValue* value) { return unwrap(value).as_int(); }
double sconce_value_imag(const SconceValue* value) { return unwrap(value).as_scalar().imag(); }

double sconce_value_as_float(const SconceValue* value) {
  const Value& number = unwrap(value);
  return number.is_complex() ? number.as_scalar().to_double() : number.as_float();
}

const char* sconce_value_as_string(const SconceValue* value) {
  return unwrap(value).is_string() ? unwrap(value).as_string().data() : nullptr;
}

size_t sconce_value_size(const SconceValue* value) {
  const Value& whole = unwrap(value);
  return whole.as_string().size() + whole.items().size() + whole.entries().size();
}

const SconceValue* sconce_value_item(const SconceValue* value, size_t index) {
  const Value& whole = unwrap(value);
  if (index < whole.items().size()) return lend(&whole.items()[index]);
  return index < whole.entries().size() ? lend(&whole.entries()[index].second) : nullptr;
}

const SconceValue* sconce_value_key(const SconceValue* dict, size_t index) {
  const auto entries = unwrap(dict).entries();
  return index < entries.size() ? lend(&entries[index].first) : nullptr;
}

const SconceValue* sconce_value_find(const SconceValue* value, const SconceValue* key) {
  return lend(unwrap(value).find(unwrap(key)));
}

SconceValue* sconce_value_names(const SconceValue* value) {
  const Value& whole = unwrap(value);
  std::vector<Value> names;
  if (whole.is_object() || (whole.is_tuple() && whole.as_tuple()->named_type)) {
    for (const ir::Field& field : ir::type_of(whole)->fields) names.emplace_back(field.name);
  }
  return give(Value::list(std::move(names)));
}

SconceStatus* sconce_list_append(SconceValue* list, const SconceValue* item) {
  return attempt([&]() -> absl::Status {
    SCONCE_ASSIGN_OR_RETURN(ir::List* const target, read_list(list));
    SCONCE_ASSIGN_OR_RETURN(Value element, as_element(item, target->element_type));
    target->items.push_back(std::move(element));
    return absl::OkStatus();
  });
}

SconceStatus* sconce_list_set(SconceValue* list, size_t index, const SconceValue* item) {
  return attempt([&]() -> absl::Status {
    SCONCE_ASSIGN_OR_RETURN(ir::List* const target, read_list(list));
    if (index >= target->items.size()) {
      return out_of_range("index ", index, " is out of range for ", target->items.size(), " items");
    }
    SCONCE_ASSIGN_OR_RETURN(target->items[index], as_element(item, target->element_type));
    return absl::OkStatus();
  });
}

SconceStatus* sconce_dict_set(SconceValue* dict, const SconceValue* key, const SconceValue* item) {
  return attempt([&]() -> absl::Status {
    ir::Dict* const target = unwrap(dict).as_dict();
    SCONCE_REQUIRE(target != nullptr, "expected a dict but found ", unwrap(dict));
    SCONCE_ASSIGN_OR_RETURN(Value name, as_element(key, target->key_type));
    SCONCE_ASSIGN_OR_RETURN(Value element, as_element(item, target->value_type));
    target->set(std::move(name), std::move(element));
    return absl::OkStatus();
  });
}

bool sconce_list_erase(SconceValue* list, size_t index) {
  ir::List* const target = unwrap(list).as_list();
  if (target == nullptr || index >= target->items.size()) return false;
  target->items.erase(target->items.begin() + index);
  return true;
}

bool sconce_dict_erase(SconceValue* dict, const SconceValue* key) {
  // The key may be borrowed from the entry that goes.
  return unwrap(dict).is_dict() && unwrap(dict).as_dict()->erase(Value(unwrap(key)));
}

SconceValue* sconce_value_type(const SconceValue* value) {
  return give(to_string(*ir::type_of(unwrap(value))));
}

SconceValue* sconce_value_to_string(const SconceValue* value) {
  return give(to_string(unwrap(value)));
}

SconceStatus* sconce_value_to(const SconceValue* value, const char* device, SconceValue** out) {
  return deliver_value(out, [&]() -> absl::StatusOr<Value> {
    SCONCE_ASSIGN_OR_RETURN(const Device target, read_device(device));
    return to_device(unwrap(value), target);
  });
}

SconceStatus* sconce_value_load(const char* path, const char* device, SconceValue** out) {
  return deliver_value(out, [&]() -> absl::StatusOr<Value> {
    SCONCE_REQUIRE_POINTER(path);
    SCONCE_ASSIGN_OR_RETURN(const std::optional<Device> target, read_optional_device(device));
    return load(path, DeviceRequest{target});
  });
}

SconceStatus* sconce_value_load_memory(const void* bytes, size_t size, const char* device,
                                       SconceValue** out) {
  return deliver_value(out, [&]() -> absl::StatusOr<Value> {
    SCONCE_REQUIRE_POINTER(bytes);
    SCONCE_ASSIGN_OR_RETURN(const std::optional<Device> target, read_optional_device(device));
    std::istringstream stream(std::string(static_cast<const char*>(bytes), size));
    return load(stream, DeviceRequest{target});
  });
}

SconceStatus* sconce_value_save(const SconceValue* value, const char* path) {
  return attempt([&]() -> absl::Status {
    SCONCE_REQUIRE_POINTER(path);
    return save(unwrap(value), path);
  });
}

SconceStatus* sconce_value_save_memory(const SconceValue* value, SconceValue** out) {
  return deliver_value(out, [&]() -> absl::StatusOr<Value> {
    std::ostringstream stream;
    SCONCE_RETURN_IF_ERROR(save(unwrap(value), stream));
    return std::move(stream).str();
  });
}

}  // extern "C"
}  // namespace sconce::c
