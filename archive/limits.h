#ifndef SCONCE_ARCHIVE_LIMITS_H_
#define SCONCE_ARCHIVE_LIMITS_H_

#include <cstdint>

namespace sconce::archive {

// What a file may make a reader spend before any tensor is placed. Real models stay far below.
struct Limits {
  // Entries in a zip directory.
  uint64_t max_records = uint64_t{1} << 20;

  // All that is read into memory while opening, once inflated: code, pickles and extra files.
  uint64_t max_metadata_bytes = uint64_t{1} << 29;

  // Values that one pickle builds. A tensor takes about 25.
  uint64_t max_values = uint64_t{1} << 23;

  // The same if nothing were shared, which is what a walk over the result may meet. A string counts
  // once more for every 16 bytes.
  uint64_t max_unshared_values = uint64_t{1} << 25;

  // What compiling the code reads and builds: tokens, nodes and types. A line takes about 50.
  uint64_t max_code_size = uint64_t{1} << 24;

  // Whether a record must match its checksum. A file that was edited in place, as through a shared
  // torch.load(mmap=True), keeps its old ones.
  bool checks_checksums = true;
};

}  // namespace sconce::archive

#endif  // SCONCE_ARCHIVE_LIMITS_H_
