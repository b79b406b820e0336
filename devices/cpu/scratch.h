#ifndef SCONCE_DEVICES_CPU_SCRATCH_H_
#define SCONCE_DEVICES_CPU_SCRATCH_H_

#include <cstddef>
#include <cstdint>

#include "absl/status/statusor.h"
#include "sconce/devices/storage.h"

namespace sconce::cpu {

// Uninitialised working memory for one kernel: a slice for each thread, each aligned to 64 bytes.
// It is taken before a parallel loop, where failing is still easy.
class Scratch {
 public:
  static absl::StatusOr<Scratch> allocate(size_t bytes_per_slice, int64_t slices = 1);

  template <typename T>
  T* slice(int64_t index = 0) const {
    return reinterpret_cast<T*>(static_cast<char*>(storage_->handle()) + index * stride_);
  }

 private:
  Scratch(Ref<Storage> storage, size_t stride) : storage_(std::move(storage)), stride_(stride) {}

  Ref<Storage> storage_;
  size_t stride_;
};

}  // namespace sconce::cpu

#endif  // SCONCE_DEVICES_CPU_SCRATCH_H_
