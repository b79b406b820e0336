// Internal.
#ifndef SCONCE_RUNTIME_SAVING_SAVE_PROGRAM_H_
#define SCONCE_RUNTIME_SAVING_SAVE_PROGRAM_H_

#include "sconce/archive/write.h"
#include "sconce/ir/program.h"
#include "sconce/runtime/saving/checkpoint.h"

namespace sconce::internal {

// The program may be placed or not. `get_state` is for objects whose __setstate__ has run.
absl::Status save_program(const ir::Program& program, const archive::Destination& destination,
                          archive::GetState get_state = nullptr);

inline archive::Dialect dialect_of(CheckpointFormat format) {
  return format == CheckpointFormat::kLegacy ? archive::Dialect::kLegacyCheckpoint
                                             : archive::Dialect::kZipCheckpoint;
}

}  // namespace sconce::internal

#endif  // SCONCE_RUNTIME_SAVING_SAVE_PROGRAM_H_
