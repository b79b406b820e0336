// Internal.
#ifndef SCONCE_RUNTIME_OPS_TABLE_READ_PROGRAM_H_
#define SCONCE_RUNTIME_OPS_TABLE_READ_PROGRAM_H_

#include <memory>

#include "sconce/archive/read.h"
#include "sconce/runtime/ops/table/operator_table.h"
#include "sconce/runtime/ops/table/parts.h"

namespace sconce::internal {

// Reads a model with the operators and readers that this build has.
inline absl::StatusOr<ir::Program> read_program(const std::shared_ptr<const ByteSource>& source,
                                                const archive::Limits& limits = {}) {
  return archive::read_program(source, OperatorTable::instance(), limits, linked_parts().readers);
}

}  // namespace sconce::internal

#endif  // SCONCE_RUNTIME_OPS_TABLE_READ_PROGRAM_H_
