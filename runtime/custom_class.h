// Lets a model hold objects of the application's own C++ classes, as torch::class_ does.
#ifndef SCONCE_RUNTIME_CUSTOM_CLASS_H_
#define SCONCE_RUNTIME_CUSTOM_CLASS_H_

#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "sconce/runtime/custom_operator.h"

namespace sconce {

// Gives the class "mine.Queue" a method, for modules that are loaded afterwards:
//
//   register_method("mine.Queue", "push(Tensor x) -> ()", push);
//
// The function gets the object first, and then the schema's arguments. These methods are special:
//
//   __init__(...) -> ()          The model's code makes an object. Call set_instance.
//   __setstate__(T state) -> ()  A file holds one. Call set_instance.
//   __getstate__() -> T          The module is saved.
//
// The errors are those of register_operator.
absl::Status register_method(std::string_view class_name, std::string_view schema,
                             OperatorFunction function);

// A new object of that class, for a method's result or a module's argument.
Value make_instance(std::string_view class_name, std::shared_ptr<void> instance);

// Returns InvalidArgument unless `object` is of such a class. A module's clones share the instance.
absl::Status set_instance(const Value& object, std::shared_ptr<void> instance);

// Returns InvalidArgument unless `object` is of the class `class_name` and has been set up.
absl::StatusOr<std::shared_ptr<void>> instance_of(const Value& object, std::string_view class_name);

}  // namespace sconce

#endif  // SCONCE_RUNTIME_CUSTOM_CLASS_H_
