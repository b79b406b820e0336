// The C API's way to add operators and classes.
#include "sconce/runtime/c/handles.h"
#include "sconce/runtime/custom_class.h"

namespace sconce::c {
namespace {

OperatorFunction read_function(SconceFunction function, void* context) {
  if (function == nullptr) return nullptr;
  return [function, context](absl::Span<const Value> arguments) {
    return call_function(function, context, arguments);
  };
}

}  // namespace

extern "C" {

SconceStatus* sconce_register_operator(const char* schema, SconceFunction function, void* context) {
  return attempt([&]() -> absl::Status {
    SCONCE_REQUIRE_POINTER(schema);
    return register_operator(schema, read_function(function, context));
  });
}

SconceStatus* sconce_register_method(const char* class_name, const char* schema,
                                     SconceFunction function, void* context) {
  return attempt([&]() -> absl::Status {
    SCONCE_REQUIRE_POINTER(class_name);
    SCONCE_REQUIRE_POINTER(schema);
    return register_method(class_name, schema, read_function(function, context));
  });
}

SconceValue* sconce_instance_new(const char* class_name, void* instance, SconceRelease release) {
  std::shared_ptr<void> owned = own(instance, release);
  return class_name == nullptr ? nullptr : give(make_instance(class_name, std::move(owned)));
}

SconceStatus* sconce_instance_set(const SconceValue* object, void* instance,
                                  SconceRelease release) {
  return give_status(set_instance(unwrap(object), own(instance, release)));
}

SconceStatus* sconce_instance_get(const SconceValue* object, const char* class_name, void** out) {
  return deliver<void>(out, [&]() -> absl::StatusOr<void*> {
    SCONCE_REQUIRE_POINTER(class_name);
    SCONCE_ASSIGN_OR_RETURN(const std::shared_ptr<void> instance,
                            instance_of(unwrap(object), class_name));
    return instance.get();
  });
}

}  // extern "C"

}  // namespace sconce::c
