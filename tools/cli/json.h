// Values as JSON text.
#ifndef SCONCE_TOOLS_CLI_JSON_H_
#define SCONCE_TOOLS_CLI_JSON_H_

#include <string>

#include "sconce/ir/value.h"

namespace sconce::cli {

// A tensor becomes {"dtype", "shape", "values"}, with the values nested and left out on meta. A
// number that is not finite becomes "nan", "inf" or "-inf", and a complex one {"real", "imag"}. An
// object becomes a dict of its attributes.
absl::StatusOr<std::string> to_json(const Value& value);

absl::Status print_json(const Value& value);

}  // namespace sconce::cli

#endif  // SCONCE_TOOLS_CLI_JSON_H_
