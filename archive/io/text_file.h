// Reads text that a person's editor or shell has saved. Internal.
#ifndef SCONCE_ARCHIVE_IO_TEXT_FILE_H_
#define SCONCE_ARCHIVE_IO_TEXT_FILE_H_

#include <string>

#include "absl/status/statusor.h"
#include "sconce/archive/byte_source.h"

namespace sconce::archive {

// As UTF-8 with no byte-order mark. It may be UTF-16, which Windows PowerShell writes.
absl::StatusOr<std::string> read_text(const ByteSource& source);

}  // namespace sconce::archive

#endif  // SCONCE_ARCHIVE_IO_TEXT_FILE_H_
