// Tells files apart by their content.
#ifndef SCONCE_ARCHIVE_IDENTIFY_H_
#define SCONCE_ARCHIVE_IDENTIFY_H_

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "sconce/archive/byte_source.h"
#include "sconce/archive/limits.h"
#include "sconce/archive/zip/zip_reader.h"

namespace sconce::archive {

// Models come first.
enum class Format : uint8_t {
  kTorchScript,
  kLiteInterpreter,  // TorchScript with bytecode beside its code.
  kModelJson,        // TorchScript of PyTorch 1.0 to 1.2.
  kFlatbuffer,       // The same as kLiteInterpreter, in another container.
  kExported,         // Of torch.export.
  kZipCheckpoint,
  kLegacyCheckpoint,
  kNpy,
  kSafetensors,
};

struct IdentifiedFile {
  Format format;
  ZipReader zip;  // Without records unless the format is a zip.
};

// For a file that is in none of the formats, the error says what it is and what to do about it.
absl::StatusOr<IdentifiedFile> identify(const std::shared_ptr<const ByteSource>& source,
                                        const Limits& limits);

}  // namespace sconce::archive

#endif  // SCONCE_ARCHIVE_IDENTIFY_H_
