// Reads the lite interpreter's flatbuffer by the source that it holds, and skips its bytecode.
#ifndef SCONCE_ARCHIVE_FLATBUFFER_READER_H_
#define SCONCE_ARCHIVE_FLATBUFFER_READER_H_

#include <memory>

#include "sconce/archive/byte_source.h"
#include "sconce/archive/limits.h"
#include "sconce/ir/program.h"
#include "sconce/ir/schema.h"

namespace sconce::archive {

absl::Status read_flatbuffer(const std::shared_ptr<const ByteSource>& source,
                             const ir::SchemaTable& schemas, const Limits& limits,
                             ir::Program& program);

}  // namespace sconce::archive

#endif  // SCONCE_ARCHIVE_FLATBUFFER_READER_H_
