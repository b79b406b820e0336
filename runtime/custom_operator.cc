#include "sconce/runtime/custom_operator.h"

#include "sconce/devices/support/guest.h"
#include "sconce/runtime/ops/table/operator_table.h"

namespace sconce {

absl::Status register_operator(std::string_view schema, OperatorFunction function) {
  SCONCE_ASSIGN_OR_RETURN(ir::Schema parsed, as_guest([&] { return ir::parse_schema(schema); }));
  SCONCE_REQUIRE(function, "the function for ", parsed.name, " is empty");
  internal::Operator custom{std::move(parsed)};
  custom.custom = std::move(function);
  return internal::OperatorTable::instance().add(std::move(custom));
}

}  // namespace sconce
