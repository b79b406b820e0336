// The source text that a saved copy of a program holds.
//
// It is the text that was read, edited, and not a print of the graphs: those end at the first
// operator that Sconce lacks, and PyTorch needs the rest.
#ifndef SCONCE_IR_PRINTER_SAVED_SOURCES_H_
#define SCONCE_IR_PRINTER_SAVED_SOURCES_H_

#include "sconce/ir/graph.h"
#include "sconce/ir/program.h"

namespace sconce::ir {

// Its devices are those of the graphs, and it is valid at the program's version. Returns
// FailedPrecondition if a callback places devices that are known only when the code runs.
absl::StatusOr<Sources> saved_sources(const Program& program, const SchemaTable& schemas);

}  // namespace sconce::ir

#endif  // SCONCE_IR_PRINTER_SAVED_SOURCES_H_
