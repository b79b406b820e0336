// Where the bytes of a model or checkpoint come from.
#ifndef SCONCE_ARCHIVE_BYTE_SOURCE_H_
#define SCONCE_ARCHIVE_BYTE_SOURCE_H_

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "sconce/devices/abseil.h"

namespace sconce {

// A fixed run of bytes that can be read in any order. Implement it to load from anywhere.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  virtual uint64_t size() const = 0;

  // Copies exactly `bytes` bytes from `offset` to `to`. Sconce keeps the range within size(), and
  // may call this from several threads at once.
  virtual absl::Status read(uint64_t offset, void* to, size_t bytes) const = 0;

  // All of the bytes, if they stay there unchanged for as long as this source lives. Weights on the
  // CPU are then used in place, until something writes to them, and keep the source alive.
  virtual const void* lasting_bytes() const { return nullptr; }

  // What errors call it, such as its path.
  virtual std::string name() const = 0;
};

// Keeps the file open for as long as the source lives. A pipe is read to its end at once. Returns
// NotFound, PermissionDenied, or InvalidArgument for a folder.
absl::StatusOr<std::shared_ptr<const ByteSource>> open_file(std::string_view path);

// The same for a regular file, whose weights are used in place. Changing or truncating the file
// then changes the module or ends the process; replacing or deleting it is safe.
absl::StatusOr<std::shared_ptr<const ByteSource>> map_file(std::string_view path);

// Copies what is left of `stream` into memory. Open a file stream in binary mode.
absl::StatusOr<std::shared_ptr<const ByteSource>> read_stream(std::istream& stream);

// Copies nothing: the caller keeps the bytes alive and unchanged while the source is in use.
std::shared_ptr<const ByteSource> view_memory(const void* data, size_t size);

// The same for bytes that outlast the module and its results, so that weights are used in place.
// They should be aligned to 64 bytes.
std::shared_ptr<const ByteSource> lend_memory(const void* data, size_t size);

}  // namespace sconce

#endif  // SCONCE_ARCHIVE_BYTE_SOURCE_H_
