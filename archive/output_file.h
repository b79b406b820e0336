#ifndef SCONCE_ARCHIVE_OUTPUT_FILE_H_
#define SCONCE_ARCHIVE_OUTPUT_FILE_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace sconce::archive {

// A file that is being written from start to end.
class OutputFile {
 public:
  // Has `fill` write a temporary file, which replaces `path` only if all went well. A link at
  // `path` is followed, and permissions are kept. A device or a pipe is written to directly.
  static absl::Status write(std::string_view path,
                            absl::FunctionRef<absl::Status(OutputFile&)> fill);

  absl::Status append(std::string_view bytes);
  uint64_t size() const { return size_; }

 private:
  explicit OutputFile(std::string_view path) : path_(path) {}
  OutputFile(const OutputFile&) = delete;
  ~OutputFile();

  absl::Status open();
  absl::Status open_temporary();
  absl::Status commit();

  std::string path_;
  std::string target_;     // `path_` with its links resolved.
  std::string temporary_;  // Empty unless there is one to rename or remove.
  int descriptor_ = -1;
  uint64_t size_ = 0;
};

}  // namespace sconce::archive

#endif  // SCONCE_ARCHIVE_OUTPUT_FILE_H_
