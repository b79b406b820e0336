#include "sconce/archive/byte_source.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <istream>
#include <utility>

#include "absl/functional/function_ref.h"
#include "sconce/archive/bytes.h"
#include "sconce/devices/status.h"

namespace sconce {
namespace {

using archive::check_range;
using archive::system_error;

class FileSource final : public ByteSource {
 public:
  FileSource(int descriptor, uint64_t size, std::string path)
      : descriptor_(descriptor), size_(size), path_(std::move(path)) {}
  FileSource(const FileSource&) = delete;
  ~FileSource() override { ::close(descriptor_); }

  uint64_t size() const override { return size_; }
  std::string name() const override { return path_; }
  int descriptor() const { return descriptor_; }

  absl::Status read(uint64_t offset, void* to, size_t bytes) const override {
    SCONCE_RETURN_IF_ERROR(check_range(*this, offset, bytes));
    for (size_t done = 0; done < bytes;) {
      const ssize_t count = ::pread(descriptor_, static_cast<char*>(to) + done, bytes - done,
                                    static_cast<off_t>(offset + done));
      if (count == 0) return data_loss("the file was truncated after it had been opened");
      if (count < 0 && errno != EINTR) return system_error("read", path_);
      if (count > 0) done += count;
    }
    return absl::OkStatus();
  }

 private:
  int descriptor_;
  uint64_t size_;
  std::string path_;
};

// From malloc, which unlike new reports a stream that outgrows memory.
using Buffer = std::unique_ptr<char, decltype([](char* data) { std::free(data); })>;

class MemorySource : public ByteSource {
 public:
  MemorySource(const void* data, size_t size, std::string name, Buffer owner)
      : data_(static_cast<const char*>(data)),
        size_(size),
        name_(std::move(name)),
        owner_(std::move(owner)) {}

  uint64_t size() const override { return size_; }
  std::string name() const override { return name_; }

  absl::Status read(uint64_t offset, void* to, size_t bytes) const override {
    SCONCE_RETURN_IF_ERROR(check_range(*this, offset, bytes));
    if (bytes > 0) std::memcpy(to, data_ + offset, bytes);
    return absl::OkStatus();
  }

 protected:
  const char* data_;
  size_t size_;

 private:
  std::string name_;
  Buffer owner_;
};

class LastingSource : public MemorySource {
 public:
  LastingSource(const void* data, size_t size, std::string name)
      : MemorySource(data, size, std::move(name), nullptr) {}

  const void* lasting_bytes() const override { return data_; }
};

class MappedSource final : public LastingSource {
 public:
  using LastingSource::LastingSource;
  ~MappedSource() override { ::munmap(const_cast<char*>(data_), size_); }
};

// Calls `read_some` until it returns 0.
absl::StatusOr<std::shared_ptr<const ByteSource>> read_to_end(
    const std::string& name, absl::FunctionRef<absl::StatusOr<size_t>(char*, size_t)> read_some) {
  constexpr size_t kLeastGrowth = size_t{1} << 16;
  Buffer buffer;
  size_t size = 0;
  for (size_t capacity = 0;;) {
    if (size == capacity) {
      capacity += capacity / 2 + kLeastGrowth;
      char* old = buffer.release();
      void* grown = std::realloc(old, capacity);
      if (grown == nullptr) {
        std::free(old);
        return resource_exhausted(name, " does not fit in memory. Load it from a regular file");
      }
      buffer.reset(static_cast<char*>(grown));
    }
    SCONCE_ASSIGN_OR_RETURN(const size_t count, read_some(buffer.get() + size, capacity - size));
    if (count == 0) break;
    size += count;
  }
  const char* data = buffer.get();
  return std::make_shared<MemorySource>(data, size, name, std::move(buffer));
}

absl::StatusOr<std::shared_ptr<const ByteSource>> read_pipe(int pipe, const std::string& path) {
  return read_to_end(path, [&](char* to, size_t room) -> absl::StatusOr<size_t> {
    for (;;) {
      const ssize_t count = ::read(pipe, to, room);
      if (count >= 0) return static_cast<size_t>(count);
      if (errno != EINTR) return system_error("read", path);
    }
  });
}

}  // namespace

absl::StatusOr<std::shared_ptr<const ByteSource>> open_file(std::string_view path) {
  SCONCE_REQUIRE(!path.empty() && path.find('\0') == std::string_view::npos,
                 "cannot open a path that is empty or holds a zero byte");
  const std::string name(path);
  const int descriptor = ::open(name.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY);
  if (descriptor < 0) return system_error("open", path);
  struct stat facts = {};
  const absl::Status status =
      ::fstat(descriptor, &facts) == 0 ? absl::OkStatus() : system_error("open", path);
  auto file = std::make_shared<FileSource>(descriptor, facts.st_size, name);
  SCONCE_RETURN_IF_ERROR(status);
  if (S_ISREG(facts.st_mode)) return file;
  if (S_ISFIFO(facts.st_mode) || S_ISSOCK(facts.st_mode)) return read_pipe(descriptor, name);
  SCONCE_REQUIRE(!S_ISDIR(facts.st_mode), path, " is a folder, not a file. Name a file in it, or ",
                 "zip it again if it is an unpacked archive");
  // A device such as /dev/zero never ends.
  return invalid_argument(path, " is a device, not a file or a pipe");
}

absl::StatusOr<std::shared_ptr<const ByteSource>> map_file(std::string_view path) {
  SCONCE_ASSIGN_OR_RETURN(std::shared_ptr<const ByteSource> source, open_file(path));
  const auto* file = dynamic_cast<const FileSource*>(source.get());
  if (file == nullptr || file->size() == 0) return source;
  void* data = ::mmap(nullptr, file->size(), PROT_READ, MAP_PRIVATE, file->descriptor(), 0);
  if (data == MAP_FAILED) return system_error("map", path);
  return std::make_shared<MappedSource>(data, file->size(), file->name());
}

absl::StatusOr<std::shared_ptr<const ByteSource>> read_stream(std::istream& stream) {
  SCONCE_REQUIRE(!stream.fail(), "the stream cannot be read: it is not open, or has failed before");
  // Reading through the buffer leaves the stream's flags alone, so reaching the end cannot throw.
  std::streambuf& input = *stream.rdbuf();
  return read_to_end("the stream", [&input](char* to, size_t room) -> absl::StatusOr<size_t> {
    return static_cast<size_t>(input.sgetn(to, static_cast<std::streamsize>(room)));
  });
}

std::shared_ptr<const ByteSource> view_memory(const void* data, size_t size) {
  return std::make_shared<MemorySource>(data, data == nullptr ? 0 : size, "the buffer", nullptr);
}

std::shared_ptr<const ByteSource> lend_memory(const void* data, size_t size) {
  return std::make_shared<LastingSource>(data, data == nullptr ? 0 : size, "the buffer");
}

}  // namespace sconce
