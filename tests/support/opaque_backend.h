#ifndef SCONCE_TESTS_SUPPORT_OPAQUE_BACKEND_H_
#define SCONCE_TESTS_SUPPORT_OPAQUE_BACKEND_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <string_view>
#include <vector>

#include "sconce/devices/backend.h"

namespace sconce::test {

// A device with memory and nothing else. Its handles are no addresses, so code that peeks crashes,
// and new blocks hold garbage, so code that counts on zeros fails.
class OpaqueBackend final : public Backend {
 public:
  struct Counters {
    int64_t allocations = 0;
    int64_t uploads = 0;
    int64_t downloads = 0;
    size_t bytes_in_use = 0;
  };

  // Registers a new one under `name`, which must be free. It lives until the process ends.
  static OpaqueBackend& install(std::string_view name, int device_count = 1);

  explicit OpaqueBackend(int device_count = 1) : device_count_(device_count) {}

  Counters counters() const;
  void set_capacity(size_t bytes);  // For all indices together.

  int device_count() const override { return device_count_; }
  absl::StatusOr<void*> allocate(int index, size_t bytes) override;
  void release(int index, void* handle, size_t bytes) override;
  absl::Status copy_from_host(int index, void* handle, size_t offset, const void* from,
                              size_t bytes) override;
  absl::Status copy_to_host(int index, void* handle, size_t offset, void* to,
                            size_t bytes) override;

 private:
  struct Block {
    int index;
    std::vector<uint8_t> bytes;
  };

  absl::StatusOr<uint8_t*> locate(int index, void* handle, size_t offset, size_t bytes);

  const int device_count_;
  mutable std::mutex mutex_;
  size_t capacity_ = size_t{1} << 30;
  Counters counters_;
  std::map<void*, Block> blocks_;
};

}  // namespace sconce::test

#endif  // SCONCE_TESTS_SUPPORT_OPAQUE_BACKEND_H_
