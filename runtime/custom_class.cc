#include "sconce/runtime/custom_class.h"

#include <algorithm>
#include <string>

#include "sconce/devices/status.h"
#include "sconce/devices/support/guest.h"
#include "sconce/ir/containers.h"
#include "sconce/runtime/ops/table/operator_table.h"

namespace sconce {
namespace {

std::string full_name(std::string_view class_name) {
  return concat("__torch__.torch.classes.", class_name);
}

}  // namespace

absl::Status register_method(std::string_view class_name, std::string_view schema,
                             OperatorFunction function) {
  SCONCE_REQUIRE(std::ranges::count(class_name, '.') == 1,
                 "a class is named like mine.Queue, not '", class_name, "'");
  SCONCE_ASSIGN_OR_RETURN(ir::Schema parsed,
                          as_guest([&] { return ir::parse_schema(concat("classes::", schema)); }));
  SCONCE_REQUIRE(function, "the function for ", schema, " is empty");
  parsed.overload = concat(class_name, parsed.overload);
  parsed.parameters.insert(
      parsed.parameters.begin(),
      {.name = "self", .type = ir::builtin_class(full_name(class_name)), .is_written = true});
  internal::Operator method{std::move(parsed)};
  method.custom = std::move(function);
  return internal::OperatorTable::instance().add(std::move(method));
}

Value make_instance(std::string_view class_name, std::shared_ptr<void> instance) {
  Value object = ir::make_object(ir::builtin_class(full_name(class_name)));
  object.as_object()->native = std::move(instance);
  return object;
}

absl::Status set_instance(const Value& object, std::shared_ptr<void> instance) {
  SCONCE_REQUIRE(object.is_object() && ir::is_builtin_class_name(object.as_object()->type->name),
                 "expected an object of a C++ class, not ", object);
  object.as_object()->native = std::move(instance);
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<void>> instance_of(const Value& object,
                                                  std::string_view class_name) {
  SCONCE_REQUIRE(object.is_object() && object.as_object()->type->name == full_name(class_name),
                 "expected an object of ", class_name, ", not ", object);
  SCONCE_REQUIRE(object.as_object()->native != nullptr, "the object of ", class_name,
                 " has not been set up. Register its __setstate__ or __init__ before loading");
  return object.as_object()->native;
}

}  // namespace sconce
