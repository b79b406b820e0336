// Builds the instances of an archive's classes from their pickled states.
#ifndef SCONCE_ARCHIVE_VALUES_SCRIPT_OBJECTS_H_
#define SCONCE_ARCHIVE_VALUES_SCRIPT_OBJECTS_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "sconce/ir/script/compiler.h"
#include "sconce/ir/value.h"

namespace sconce::archive {

inline bool is_script_name(std::string_view name) { return name.starts_with("__torch__."); }

// `value` as the declared `type` of some `part` of `owner`. Returns DataLoss if it is not one.
absl::StatusOr<Value> conform_part(const Value& value, const ir::TypePtr& type,
                                   std::string_view part, const ir::Type& owner);

// An object of the class `name` with `state`, or the member of that enum whose value is `argument`.
absl::StatusOr<Value> build_instance(ir::Compiler& compiler, std::string_view name,
                                     const Value& argument, const Value& state);

}  // namespace sconce::archive

#endif  // SCONCE_ARCHIVE_VALUES_SCRIPT_OBJECTS_H_
