#include "sconce/archive/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "sconce/archive/bytes.h"
#include "sconce/devices/status.h"

namespace sconce::archive {
namespace {

// These may lead to a regular file, but replacing that would cut off whoever holds it open.
bool names_open_descriptor(std::string_view path) {
  return path == "/dev/stdout" || path == "/dev/stderr" || path.starts_with("/dev/fd/") ||
         path.starts_with("/proc/self/fd/");
}

}  // namespace

absl::Status OutputFile::write(std::string_view path,
                               absl::FunctionRef<absl::Status(OutputFile&)> fill) {
  SCONCE_REQUIRE(!path.empty() && path.find('\0') == std::string_view::npos,
                 "cannot write to a path that is empty or holds a zero byte");
  OutputFile file(path);
  SCONCE_RETURN_IF_ERROR(file.open());
  SCONCE_RETURN_IF_ERROR(fill(file));
  return file.commit();
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

absl::Status OutputFile::open() {
  target_ = path_;
  struct stat facts = {};
  if (::stat(path_.c_str(), &facts) != 0) {
    return errno == ENOENT ? open_temporary() : system_error("write", path_);
  }
  SCONCE_REQUIRE(!S_ISDIR(facts.st_mode), "cannot write ", path_, ": it is a folder. Name a file");
  if (!S_ISREG(facts.st_mode) || names_open_descriptor(path_)) {
    descriptor_ = ::open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
    return descriptor_ < 0 ? system_error("write", path_) : absl::OkStatus();
  }
  // A rename would ignore that the file is read-only.
  char resolved[PATH_MAX];
  if (::access(path_.c_str(), W_OK) != 0 || ::realpath(path_.c_str(), resolved) == nullptr) {
    return system_error("write", path_);
  }
  target_ = resolved;
  SCONCE_RETURN_IF_ERROR(open_temporary());
  ::fchmod(descriptor_, facts.st_mode & 0777);  // Some file systems have no permissions to keep.
  return absl::OkStatus();
}

absl::Status OutputFile::open_temporary() {
  static std::atomic<uint32_t> counter{0};
  const std::string folder = target_.substr(0, target_.rfind('/') + 1);
  for (;;) {
    std::string name = concat(folder, ".sconce-", ::getpid(), '-', counter++, ".tmp");
    descriptor_ = ::open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor_ >= 0) {
      temporary_ = std::move(name);
      return absl::OkStatus();
    }
    if (errno != EEXIST) return system_error("write", path_);
  }
}

absl::Status OutputFile::append(std::string_view bytes) {
  size_ += bytes.size();
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return system_error("write", path_);
    if (count > 0) bytes.remove_prefix(count);
  }
  return absl::OkStatus();
}

absl::Status OutputFile::commit() {
  const bool renames = !temporary_.empty();
  // Without the sync, a power cut could leave the new name on a file that has no data yet.
  if ((renames && ::fsync(descriptor_) != 0) || ::close(std::exchange(descriptor_, -1)) != 0 ||
      (renames && std::rename(temporary_.c_str(), target_.c_str()) != 0)) {
    return system_error("write", path_);
  }
  temporary_.clear();
  return absl::OkStatus();
}

}  // namespace sconce::archive
