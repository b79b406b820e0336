#include "sconce/tests/support/opaque_backend.h"

#include <bit>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "sconce/devices/registry.h"
#include "sconce/devices/status.h"

namespace sconce::test {
namespace {

constexpr uint8_t kGarbage = 0x7b;
constexpr uintptr_t kUnmappedAddresses = uintptr_t{0xbad} << 52;

}  // namespace

OpaqueBackend& OpaqueBackend::install(std::string_view name, int device_count) {
  auto backend = std::make_unique<OpaqueBackend>(device_count);
  OpaqueBackend& installed = *backend;
  if (!register_backend(name, std::move(backend)).ok()) std::abort();
  return installed;
}

OpaqueBackend::Counters OpaqueBackend::counters() const {
  const std::lock_guard lock(mutex_);
  return counters_;
}

void OpaqueBackend::set_capacity(size_t bytes) {
  const std::lock_guard lock(mutex_);
  capacity_ = bytes;
}

absl::StatusOr<void*> OpaqueBackend::allocate(int index, size_t bytes) {
  const std::lock_guard lock(mutex_);
  if (bytes > capacity_ || counters_.bytes_in_use > capacity_ - bytes) {
    return resource_exhausted("the opaque device is full");
  }
  counters_.bytes_in_use += bytes;
  void* handle = std::bit_cast<void*>(kUnmappedAddresses + ++counters_.allocations);
  blocks_[handle] = {index, std::vector<uint8_t>(bytes, kGarbage)};
  return handle;
}

void OpaqueBackend::release(int index, void* handle, size_t bytes) {
  const std::lock_guard lock(mutex_);
  if (!locate(index, handle, 0, bytes).ok()) std::abort();
  blocks_.erase(handle);
  counters_.bytes_in_use -= bytes;
}

absl::Status OpaqueBackend::copy_from_host(int index, void* handle, size_t offset, const void* from,
                                           size_t bytes) {
  const std::lock_guard lock(mutex_);
  SCONCE_ASSIGN_OR_RETURN(uint8_t * to, locate(index, handle, offset, bytes));
  std::memcpy(to, from, bytes);
  ++counters_.uploads;
  return absl::OkStatus();
}

absl::Status OpaqueBackend::copy_to_host(int index, void* handle, size_t offset, void* to,
                                         size_t bytes) {
  const std::lock_guard lock(mutex_);
  SCONCE_ASSIGN_OR_RETURN(const uint8_t* from, locate(index, handle, offset, bytes));
  std::memcpy(to, from, bytes);
  ++counters_.downloads;
  return absl::OkStatus();
}

absl::StatusOr<uint8_t*> OpaqueBackend::locate(int index, void* handle, size_t offset,
                                               size_t bytes) {
  const auto found = blocks_.find(handle);
  if (found == blocks_.end() || found->second.index != index) {
    return internal_error("opaque device ", index, " has no such block");
  }
  std::vector<uint8_t>& block = found->second.bytes;
  if (offset > block.size() || bytes > block.size() - offset) {
    return internal_error("the range leaves its block");
  }
  return block.data() + offset;
}

}  // namespace sconce::test
