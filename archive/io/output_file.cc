#include "sconce/archive/io/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdio>
#include <ostream>
#include <utility>

#include "sconce/archive/bytes.h"
#include "sconce/devices/status.h"

namespace sconce::archive {
namespace {

// A closed pipe or a limit on file sizes would end the process. While this lives, they only make
// this thread's writes fail.
class WriteSignalsMuted {
 public:
  WriteSignalsMuted() {
    sigset_t blocked;
    ::pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    sigemptyset(&muted_);
    for (const int signal : {SIGPIPE, SIGXFSZ}) {
      if (sigismember(&blocked, signal) == 0) sigaddset(&muted_, signal);
    }
    ::pthread_sigmask(SIG_BLOCK, &muted_, nullptr);
  }
  WriteSignalsMuted(const WriteSignalsMuted&) = delete;

  ~WriteSignalsMuted() {
    const timespec no_wait = {};
    while (::sigtimedwait(&muted_, nullptr, &no_wait) > 0) {
    }
    ::pthread_sigmask(SIG_UNBLOCK, &muted_, nullptr);
  }

 private:
  sigset_t muted_ = {};
};

// These may lead to a regular file, but replacing that would cut off whoever holds it open.
bool names_open_descriptor(std::string_view path) {
  return path == "/dev/stdout" || path == "/dev/stderr" || path.starts_with("/dev/fd/") ||
         path.starts_with("/proc/self/fd/");
}

std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

std::string path_of_descriptor(int descriptor) { return concat("/proc/self/fd/", descriptor); }

// Unlike realpath, this also follows a link to a file that does not exist yet.
std::string follow_links(std::string path) {
  constexpr int kMostLinks = 40;
  char link[PATH_MAX];
  for (int i = 0; i < kMostLinks; ++i) {
    const ssize_t length = ::readlink(path.c_str(), link, sizeof(link));
    if (length <= 0) break;
    path = concat(link[0] == '/' ? "" : folder_of(path), std::string_view(link, length));
  }
  return path;
}

// As far as it can: only root may give a file away, and some file systems have no owners.
void copy_owner_and_mode(const struct stat& replaced, int descriptor) {
  constexpr auto kSameUser = static_cast<uid_t>(-1);
  const bool has_group = ::fchown(descriptor, replaced.st_uid, replaced.st_gid) == 0 ||
                         ::fchown(descriptor, kSameUser, replaced.st_gid) == 0;
  // Another group gets what everyone else had, and not the rights of the old one.
  const mode_t others = replaced.st_mode & S_IRWXO;
  const mode_t group = has_group ? replaced.st_mode & S_IRWXG : others << 3;
  ::fchmod(descriptor, (replaced.st_mode & S_IRWXU) | group | others);
}

// Makes a rename last through a power cut. The file is in place whether or not this works, and some
// folders can be written but not opened.
void sync_folder_of(const std::string& path) {
  const int folder = ::open((folder_of(path) + ".").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return;
  ::fsync(folder);
  ::close(folder);
}

absl::Status stream_error() {
  return make_error(absl::StatusCode::kUnavailable, {"cannot write to the stream: it has failed"});
}

}  // namespace

absl::Status OutputFile::write(const Destination& destination,
                               absl::FunctionRef<absl::Status(OutputFile&)> fill) {
  const WriteSignalsMuted muted;
  OutputFile file(destination);
  if (destination.stream == nullptr) SCONCE_RETURN_IF_ERROR(file.open());
  SCONCE_RETURN_IF_ERROR(fill(file));
  SCONCE_RETURN_IF_ERROR(file.commit());
  if (destination.on_progress) destination.on_progress(file.size_, file.size_);
  return absl::OkStatus();
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

absl::Status OutputFile::open() {
  SCONCE_REQUIRE(!path_.empty() && path_.find('\0') == std::string::npos,
                 "cannot write to a path that is empty or holds a zero byte");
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
  if (::access(path_.c_str(), W_OK) != 0) return system_error("write", path_);
  SCONCE_RETURN_IF_ERROR(open_temporary());
  copy_owner_and_mode(facts, descriptor_);
  return absl::OkStatus();
}

absl::Status OutputFile::open_temporary() {
  constexpr mode_t kMode = 0666;
  target_ = follow_links(path_);
#ifdef O_TMPFILE
  // A file that has no name until it is whole leaves nothing behind if the process is killed.
  descriptor_ = ::open((folder_of(target_) + ".").c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, kMode);
  if (descriptor_ >= 0) {
    if (::access(path_of_descriptor(descriptor_).c_str(), F_OK) == 0) return absl::OkStatus();
    ::close(descriptor_);
  }
#endif
  return name_temporary([this](const std::string& name) {
    descriptor_ = ::open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kMode);
    return descriptor_ >= 0;
  });
}

absl::Status OutputFile::name_temporary(absl::FunctionRef<bool(const std::string& name)> create) {
  static std::atomic<uint32_t> counter{0};
  for (;;) {
    std::string name = concat(folder_of(target_), ".sconce-", ::getpid(), '-', counter++, ".tmp");
    if (create(name)) {
      temporary_ = std::move(name);
      return absl::OkStatus();
    }
    if (errno != EEXIST) return system_error("write", path_);
  }
}

absl::Status OutputFile::append(std::string_view bytes) {
  constexpr size_t kBlockBytes = size_t{8} << 20;
  while (!bytes.empty()) {
    const std::string_view block = bytes.substr(0, kBlockBytes - size_ % kBlockBytes);
    SCONCE_RETURN_IF_ERROR(write_block(block));
    bytes.remove_prefix(block.size());
    size_ += block.size();
    if (destination_.on_progress && size_ % kBlockBytes == 0) {
      destination_.on_progress(size_, std::max(size_ + 1, expected_size_));
    }
  }
  return absl::OkStatus();
}

absl::Status OutputFile::write_block(std::string_view bytes) {
  if (std::ostream* stream = destination_.stream) {
    return stream->write(bytes.data(), std::ssize(bytes)) ? absl::OkStatus() : stream_error();
  }
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return system_error("write", path_);
    if (count > 0) bytes.remove_prefix(count);
  }
  return absl::OkStatus();
}

absl::Status OutputFile::commit() {
  if (std::ostream* stream = destination_.stream) {
    return stream->flush() ? absl::OkStatus() : stream_error();
  }
  const bool replaces = !target_.empty();
  // Without the sync, a power cut could leave the new name on a file that has no data yet.
  if (replaces && ::fsync(descriptor_) != 0) return system_error("write", path_);
  if (replaces && temporary_.empty()) {
    const std::string unnamed = path_of_descriptor(descriptor_);
    SCONCE_RETURN_IF_ERROR(name_temporary([&unnamed](const std::string& name) {
      return ::linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
    }));
  }
  if (::close(std::exchange(descriptor_, -1)) != 0 ||
      (replaces && std::rename(temporary_.c_str(), target_.c_str()) != 0)) {
    return system_error("write", path_);
  }
  temporary_.clear();
  if (replaces) sync_folder_of(target_);
  return absl::OkStatus();
}

}  // namespace sconce::archive
