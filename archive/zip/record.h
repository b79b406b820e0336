// A named run of bytes in a file, and the one way to read it.
#ifndef SCONCE_ARCHIVE_ZIP_RECORD_H_
#define SCONCE_ARCHIVE_ZIP_RECORD_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "sconce/archive/byte_source.h"

namespace sconce::archive {

struct Record {
  enum class Form : uint8_t {
    kBare,      // The bytes start at `offset`.
    kStored,    // They follow a zip header there.
    kDeflated,  // The same, but compressed.
  };

  std::shared_ptr<const ByteSource> source;
  std::string name;
  uint64_t offset = 0;
  uint64_t size = 0;
  uint64_t deflated_size = 0;
  uint32_t crc = 0;  // 0 for none.
  Form form = Form::kBare;

  uint64_t bytes_in_file() const { return form == Form::kDeflated ? deflated_size : size; }
};

// Writes the record's `size` bytes to `to`. Returns DataLoss, naming the record, if it is damaged.
absl::Status read_record(const Record& record, void* to);

// The record's bytes, checked, where the source keeps them. Null if they must be read instead.
absl::StatusOr<const void*> lend_record(const Record& record);

// A record that is not deflated, as a file of its own. Its checksum is not looked at.
absl::StatusOr<std::shared_ptr<const ByteSource>> open_stored_record(const Record& record);

// The same record, copied to memory as the file holds it, so that it outlasts the file.
absl::StatusOr<Record> detach_record(Record record);

}  // namespace sconce::archive

#endif  // SCONCE_ARCHIVE_ZIP_RECORD_H_
