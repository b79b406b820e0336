#include "sconce/runtime/c/handles.h"

const char* sconce_version() { return SCONCE_VERSION; }

SconceStatusCode sconce_status_code(const SconceStatus* status) {
  return status == nullptr ? SCONCE_STATUS_OK : static_cast<SconceStatusCode>(status->code);
}

const char* sconce_status_message(const SconceStatus* status) {
  return status == nullptr ? "" : status->message.c_str();
}

bool sconce_status_is_from_model(const SconceStatus* status) {
  return status != nullptr && status->is_from_model;
}

void sconce_status_free(SconceStatus* status) { delete status; }

SconceStatus* sconce_status_new(SconceStatusCode code, const char* message) {
  const bool is_known = code > SCONCE_STATUS_OK && code <= SCONCE_STATUS_DATA_LOSS;
  return new SconceStatus{
      is_known ? static_cast<absl::StatusCode>(code) : absl::StatusCode::kUnknown,
      message == nullptr ? "" : message};
}

namespace sconce::c {

const Value& unwrap(const SconceValue* value) {
  static const auto* const none = new Value;
  return value == nullptr ? *none : *reinterpret_cast<const Value*>(value);
}

const SconceValue* lend(const Value* value) { return reinterpret_cast<const SconceValue*>(value); }

SconceValue* give(Value value) {
  return reinterpret_cast<SconceValue*>(new Value(std::move(value)));
}

SconceStatus* give_status(const absl::Status& status) {
  return status.ok() ? nullptr : new SconceStatus{status.code(), std::string(status.message())};
}

SconceStatus* deliver_value(SconceValue** out, absl::FunctionRef<absl::StatusOr<Value>()> make) {
  return deliver<SconceValue>(out, [make]() -> absl::StatusOr<SconceValue*> {
    SCONCE_ASSIGN_OR_RETURN(Value value, make());
    return give(std::move(value));
  });
}

SconceStatus* attempt(absl::FunctionRef<absl::Status()> action) {
  return give_status(as_guest(action));
}

absl::StatusOr<Device> read_device(const char* name) {
  SCONCE_REQUIRE(name != nullptr, "the device is NULL; name one, such as \"cpu\"");
  return Device::parse(name);
}

absl::StatusOr<std::optional<Device>> read_optional_device(const char* name) {
  std::optional<Device> device;
  if (name != nullptr) {
    SCONCE_ASSIGN_OR_RETURN(device, Device::parse(name));
  }
  return device;
}

absl::StatusOr<Tensor> read_tensor(const SconceValue* value) {
  SCONCE_REQUIRE(unwrap(value).is_tensor(), "expected a tensor but found ",
                 to_string(unwrap(value)).substr(0, 200));
  return unwrap(value).as_tensor();
}

absl::StatusOr<std::vector<Value>> read_values(const SconceValue* const* values, size_t count) {
  SCONCE_REQUIRE(values != nullptr || count == 0, "the array of ", count, " values is NULL");
  std::vector<Value> read;
  read.reserve(count + 1);  // A call adds `self`.
  for (size_t i = 0; i < count; ++i) read.push_back(unwrap(values[i]));
  return read;
}

std::shared_ptr<void> own(void* context, SconceRelease release) {
  return {context, [release](void* owned) {
            if (release != nullptr) release(owned);
          }};
}

absl::StatusOr<Value> call_function(SconceFunction function, void* context,
                                    absl::Span<const Value> arguments) {
  std::vector<const SconceValue*> pointers;
  for (const Value& argument : arguments) pointers.push_back(lend(&argument));
  SconceValue* out = nullptr;
  const std::unique_ptr<SconceStatus> failure(
      function(context, pointers.data(), pointers.size(), &out));
  Value result = unwrap(out);
  sconce_value_free(out);
  if (failure != nullptr) return absl::Status(failure->code, failure->message);
  return result;
}

absl::StatusOr<KeywordArguments> read_keywords(const SconceValue* keywords) {
  const Value& dict = unwrap(keywords);
  SCONCE_REQUIRE(dict.is_none() || dict.is_dict(), "expected NULL or a dict but found ", dict);
  KeywordArguments read;
  for (const auto& [name, value] : dict.entries()) {
    SCONCE_REQUIRE(name.is_string(), "the key ", name, " must be a string");
    read.emplace_back(name.as_string(), value);
  }
  return read;
}

}  // namespace sconce::c
