#ifndef SCONCE_ARCHIVE_ZIP_ZIP_WRITER_H_
#define SCONCE_ARCHIVE_ZIP_ZIP_WRITER_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "sconce/archive/io/output_file.h"
#include "sconce/archive/zip/zip_format.h"

namespace sconce::archive {

// Writes a zip as PyTorch lays it out: under one root folder, uncompressed, with each payload at a
// multiple of 64 bytes. It never seeks, and writes no dates.
class ZipWriter {
 public:
  // Sizes and offsets from `zip64_from` up go in zip64 fields.
  explicit ZipWriter(OutputFile& file, uint64_t zip64_from = zip::kSeeZip64)
      : file_(file), zip64_from_(zip64_from) {}

  absl::Status add(std::string_view name, std::string_view bytes);
  absl::Status finish();

 private:
  OutputFile& file_;
  uint64_t zip64_from_;
  std::string directory_;
  uint64_t count_ = 0;
};

}  // namespace sconce::archive

#endif  // SCONCE_ARCHIVE_ZIP_ZIP_WRITER_H_
