#ifndef SCONCE_DEVICES_GPU_DRIVERS_DISK_CACHE_H_
#define SCONCE_DEVICES_GPU_DRIVERS_DISK_CACHE_H_

#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace sconce::gpu {

// Compiled kernels that outlast the process. Several processes may share the folder. An entry that
// is damaged or cannot be written only costs a compilation.
class DiskCache {
 public:
  // $SCONCE_KERNEL_CACHE, or else sconce/kernels in the user's cache folder.
  static DiskCache from_environment();

  // An empty name turns it off.
  explicit DiskCache(std::string folder, bool is_default = false)
      : folder_(std::move(folder)), is_default_(is_default) {}

  bool is_on() const { return !folder_.empty(); }
  bool is_default() const { return is_default_; }

  // `key` holds all that the binary depends on: the compiler, the device, the flags and the source.
  std::optional<std::string> find(std::string_view key) const;
  void keep(std::string_view key, std::string_view binary) const;

 private:
  std::string path_of(std::string_view key) const;

  std::string folder_;
  bool is_default_;
};

}  // namespace sconce::gpu

#endif  // SCONCE_DEVICES_GPU_DRIVERS_DISK_CACHE_H_
