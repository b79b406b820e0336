// Reads JSON into lists and dicts. Internal.
#ifndef SCONCE_ARCHIVE_IO_JSON_H_
#define SCONCE_ARCHIVE_IO_JSON_H_

#include <string_view>

#include "absl/status/statusor.h"
#include "sconce/archive/limits.h"
#include "sconce/ir/value.h"

namespace sconce::archive {

// Also takes the NaN and Infinity that Python writes, and any Unicode encoding. A mistake is
// InvalidArgument, and the error says where it is. `limits` bound the number of values.
absl::StatusOr<Value> parse_json(std::string_view bytes, const Limits& limits = {});

// The member of a JSON object, or None if it has none or is no object.
const Value& member(const Value& object, std::string_view name);

template <typename... Names>
const Value& member(const Value& object, std::string_view name, Names... inner) {
  return member(member(object, name), inner...);
}

}  // namespace sconce::archive

#endif  // SCONCE_ARCHIVE_IO_JSON_H_
