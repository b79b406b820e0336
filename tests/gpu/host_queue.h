#ifndef SCONCE_TESTS_GPU_HOST_QUEUE_H_
#define SCONCE_TESTS_GPU_HOST_QUEUE_H_

#include <cstdlib>
#include <cstring>
#include <map>
#include <string>

#include "sconce/devices/gpu/drivers/queue.h"
#include "sconce/devices/status.h"

namespace sconce::test {

// A driver with host memory, whose kernels do nothing. It keeps their sources.
class HostQueue final : public gpu::Queue {
 public:
  explicit HostQueue(gpu::Traits traits) : traits_(std::move(traits)) {}
  ~HostQueue() override {
    while (!blocks.empty()) release(blocks.begin()->first);
  }

  const gpu::Traits& traits() const override { return traits_; }

  absl::StatusOr<gpu::Address> allocate(size_t bytes) override {
    if (blocks.size() == most_blocks) return resource_exhausted("no room");
    const auto block = reinterpret_cast<gpu::Address>(std::calloc(bytes, 1));
    blocks[block] = bytes;
    return block;
  }
  void release(gpu::Address block) override {
    blocks.erase(block);
    std::free(reinterpret_cast<void*>(block));
  }
  absl::Status write(gpu::Address to, const void* from, size_t bytes) override {
    std::memcpy(reinterpret_cast<void*>(to), from, bytes);
    return absl::OkStatus();
  }
  absl::Status read(gpu::Address from, void* to, size_t bytes) override {
    std::memcpy(to, reinterpret_cast<void*>(from), bytes);
    return absl::OkStatus();
  }
  absl::Status wait() override { return absl::OkStatus(); }

  absl::StatusOr<gpu::Kernel> compile(const std::string& source,
                                      const std::string& entry) override {
    sources.emplace(entry, source);
    return this;
  }
  absl::Status launch(gpu::Kernel, int64_t, absl::Span<const gpu::Address>,
                      absl::Span<const char>) override {
    return launch_status;
  }

  std::map<gpu::Address, size_t> blocks;
  size_t most_blocks = SIZE_MAX;
  std::multimap<std::string, std::string> sources;  // By entry.
  absl::Status launch_status;

 private:
  const gpu::Traits traits_;
};

}  // namespace sconce::test

#endif  // SCONCE_TESTS_GPU_HOST_QUEUE_H_
