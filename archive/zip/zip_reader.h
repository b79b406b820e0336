#ifndef SCONCE_ARCHIVE_ZIP_ZIP_READER_H_
#define SCONCE_ARCHIVE_ZIP_ZIP_READER_H_

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "sconce/archive/limits.h"
#include "sconce/archive/zip/record.h"
#include "sconce/devices/support/headroom.h"

namespace sconce::archive {

// The records of a PyTorch zip, named relative to its root folder. That folder may have any name
// and depth, or be missing. Folder entries and desktop clutter are left out.
class ZipReader {
 public:
  // Reads only the directory.
  static absl::StatusOr<ZipReader> open(const std::shared_ptr<const ByteSource>& source,
                                        const Limits& limits);

  const std::vector<Record>& records() const { return records_; }  // Sorted by name.
  const Record* find(std::string_view name) const;
  absl::StatusOr<Record> get(std::string_view name) const;

  // These hold records in memory, so together they are bound by Limits::max_metadata_bytes.
  absl::StatusOr<std::string> read(std::string_view name);
  // The records under `folder` whose names end in `suffix`, keyed by their path under it.
  absl::StatusOr<std::map<std::string, std::string>> read_folder(std::string_view folder,
                                                                 std::string_view suffix = {});
  // A small file must not cost gigabytes, so a record that was deflated to almost nothing gets only
  // part of the limit on values.
  Limits limits_for(std::string_view name, Limits limits) const;
  absl::StatusOr<bool> is_big_endian();  // Of its tensors.
  // A file inside the archive. Only a deflated one is read into memory.
  absl::StatusOr<std::shared_ptr<const ByteSource>> open_inner_file(std::string_view name);

 private:
  std::vector<Record> records_;
  uint64_t max_bytes_read_ = 0;
  uint64_t bytes_read_ = 0;
  GrowthMeter growth_;
};

}  // namespace sconce::archive

#endif  // SCONCE_ARCHIVE_ZIP_ZIP_READER_H_
