// The small types of the program's JSON. Its enums are not TorchScript's.
#ifndef SCONCE_ARCHIVE_EXPORTED_FIELDS_H_
#define SCONCE_ARCHIVE_EXPORTED_FIELDS_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "sconce/archive/io/json.h"
#include "sconce/ir/value.h"

namespace sconce::archive::exported {

// A union is an object whose one member is named for the alternative.
struct Choice {
  explicit Choice(const Value& object);

  std::string_view kind;  // Empty if there is none.
  Value content;
};

absl::Status damaged(std::string_view how);

absl::StatusOr<DType> dtype_in(const Value& code);
absl::StatusOr<Device> device_in(const Value& object);

// Each gives TorchScript's number.
absl::StatusOr<int> layout_in(const Value& code);
absl::StatusOr<int> memory_format_in(const Value& code);

// What is not finite is a string.
absl::StatusOr<double> float_in(const Value& number);

// The variable that a tensor or a symbolic number is, or "" for a constant.
std::string_view variable_in(const Value& argument);

}  // namespace sconce::archive::exported

#endif  // SCONCE_ARCHIVE_EXPORTED_FIELDS_H_
