// Reads a .pt2 file. Its graph becomes the method `forward`, so the rest of Sconce, and any PyTorch
// that gets a converted copy, sees an ordinary archive.
#ifndef SCONCE_ARCHIVE_EXPORTED_READER_H_
#define SCONCE_ARCHIVE_EXPORTED_READER_H_

#include "sconce/archive/limits.h"
#include "sconce/archive/zip/zip_reader.h"
#include "sconce/ir/program.h"
#include "sconce/ir/schema.h"

namespace sconce::archive {

absl::Status read_exported(ZipReader& zip, const ir::SchemaTable& schemas, const Limits& limits,
                           ir::Program& program);

}  // namespace sconce::archive

#endif  // SCONCE_ARCHIVE_EXPORTED_READER_H_
