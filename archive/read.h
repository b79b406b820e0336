// Reads models and checkpoints. Internal.
//
// A source need not be trusted, and none of its code is run. Tensors are checked but not yet read:
// their storages are deferred, name the device they were saved on, and keep the source alive.
// Every function is safe to call from any thread, and every error names the source. The codes are
// InvalidArgument for another kind of file, Unimplemented or PermissionDenied for content that is
// refused, DataLoss for damage, and ResourceExhausted for a file that passes one of the limits.
#ifndef SCONCE_ARCHIVE_READ_H_
#define SCONCE_ARCHIVE_READ_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "sconce/archive/byte_source.h"
#include "sconce/archive/limits.h"
#include "sconce/archive/readers.h"
#include "sconce/ir/program.h"
#include "sconce/ir/schema.h"
#include "sconce/ir/value.h"

namespace sconce::archive {

// Reads a model in any format. Objects of a class with __setstate__ come with a pending_state.
absl::StatusOr<ir::Program> read_program(const std::shared_ptr<const ByteSource>& source,
                                         const ir::SchemaTable& schemas, const Limits& limits = {},
                                         const Readers& readers = {});

struct Transcript;  // See decoder.h.

// Reads a torch.save file, zip or legacy; a .npy file; or a safetensors file, as a dict. Only a
// torch.save file fills in `transcript`.
absl::StatusOr<Value> read_value(const std::shared_ptr<const ByteSource>& source,
                                 const Limits& limits = {}, Transcript* transcript = nullptr);

struct FormatDescription {
  std::string name;         // For people: "torch.save checkpoint (zip)".
  bool is_program = false;  // Whether it is for read_program or for read_value.
  int version = 0;          // That of a zip container, else 0.
};

// Tells by content what `source` holds. Fails, saying what it is, if neither reader takes it.
absl::StatusOr<FormatDescription> describe_format(const std::shared_ptr<const ByteSource>& source,
                                                  const Limits& limits = {});

}  // namespace sconce::archive

#endif  // SCONCE_ARCHIVE_READ_H_
