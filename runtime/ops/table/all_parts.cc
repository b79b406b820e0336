#include "sconce/runtime/ops/quantized/prepare.h"
#include "sconce/runtime/ops/table/all_tables.h"
#include "sconce/runtime/ops/table/parts.h"

namespace sconce::internal {

const Parts& linked_parts() {
#define SCONCE_CALL(table, ...) ops::table(),
  static const auto* const parts = new Parts{{SCONCE_OPERATOR_TABLES(SCONCE_CALL)},
                                             ops::sparse::overrides(),
                                             ops::quantized_overrides(),
                                             ops::prepare_quantized_layer,
                                             false,
                                             plan::make_planner,
                                             ops::scripted_operators,
                                             archive::all_readers()};
#undef SCONCE_CALL
  return *parts;
}

}  // namespace sconce::internal
