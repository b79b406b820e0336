// The readers that a selective build can leave out. Internal.
#ifndef SCONCE_ARCHIVE_READERS_H_
#define SCONCE_ARCHIVE_READERS_H_

#include "absl/status/status.h"
#include "sconce/archive/byte_source.h"
#include "sconce/archive/limits.h"
#include "sconce/archive/zip/zip_reader.h"
#include "sconce/ir/program.h"
#include "sconce/ir/schema.h"

namespace sconce::archive {

// Each is null if it is left out. The first two fill in a program that has its format and version.
struct Readers {
  absl::Status (*exported)(ZipReader& zip, const ir::SchemaTable& schemas, const Limits& limits,
                           ir::Program& program) = nullptr;
  absl::Status (*flatbuffer)(const std::shared_ptr<const ByteSource>& source,
                             const ir::SchemaTable& schemas, const Limits& limits,
                             ir::Program& program) = nullptr;
  void (*source_maps)(const ZipReader& zip, const Limits& limits, ir::Code& code) = nullptr;
};

Readers all_readers();  // In //archive:all_readers.

}  // namespace sconce::archive

#endif  // SCONCE_ARCHIVE_READERS_H_
