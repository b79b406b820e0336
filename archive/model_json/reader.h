#ifndef SCONCE_ARCHIVE_MODEL_JSON_READER_H_
#define SCONCE_ARCHIVE_MODEL_JSON_READER_H_

#include "absl/status/statusor.h"
#include "sconce/archive/limits.h"
#include "sconce/archive/zip/zip_reader.h"
#include "sconce/ir/program.h"
#include "sconce/ir/schema.h"

namespace sconce::archive {

// Reads the root and the code of an archive of PyTorch 1.0 to 1.2 into `program`, whose version is
// set. Returns Unimplemented unless //archive/model_json is linked in.
absl::Status read_model_json(ZipReader& zip, const ir::SchemaTable& schemas, const Limits& limits,
                             ir::Program& program);

}  // namespace sconce::archive

#endif  // SCONCE_ARCHIVE_MODEL_JSON_READER_H_
