#ifndef SCONCE_DEVICES_GPU_GPU_H_
#define SCONCE_DEVICES_GPU_GPU_H_

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "absl/functional/function_ref.h"
#include "sconce/devices/gpu/drivers/queue.h"
#include "sconce/devices/gpu/memory_pool.h"
#include "sconce/devices/tensor.h"

namespace sconce::gpu {

// Where the kernels change their ways. Tests move these to reach each way with small tensors.
struct Tuning {
  // From this size or stride on, positions are computed in 64 bits. It leaves room for a few sums.
  int64_t wide_from = int64_t{1} << 29;
  // From this many elements on, an elementwise program is compiled and not interpreted.
  int64_t compiled_from = 4096;
  // From this many large tiles on, a product uses them and not small ones.
  int64_t large_tiles_from = 128;
  // Waits for each kernel, so that a profile or an error names the right operator.
  bool is_blocking = false;
  // From this many multiplications on, attention is worth several launches on tensor cores.
  int64_t library_attention_from = int64_t{1} << 26;
  // From this much work on, a kernel is compiled for the launch's dtypes, ranks and choices.
  int64_t tailored_from = int64_t{1} << 16;
};

class Gpu;

// Launches that have been recorded, with the working memory that they use.
class Capture {
 public:
  explicit Capture(Gpu& gpu) : gpu_(gpu) {}
  Capture(const Capture&) = delete;
  ~Capture();

 private:
  friend Gpu;

  struct Block {
    Address address;
    size_t bytes;
    bool is_in_use;
  };

  Gpu& gpu_;
  Graphs* graphs_ = nullptr;
  Graphs::Graph graph_ = nullptr;
  std::vector<Block> blocks_;
  int launches_ = 0;
};

// One device: its queue, its memory and its compiled kernels. A handle of its memory is an Address.
// Any thread may call any method, and one that waits for the device lets the others go on.
class Gpu final : public DeviceMemory {
 public:
  // A kernel that is ready to go.
  struct Job {
    const std::string& variant;  // Names its source.
    const std::string& entry;
    absl::FunctionRef<std::string()> write_source;
    int64_t groups;
    absl::Span<const Address> buffers;
    absl::Span<const char> parameters;
  };

  Gpu(std::unique_ptr<Queue> queue, Device device, Tuning tuning = {});

  const Traits& traits() const { return queue_->traits(); }
  const Tuning& tuning() const { return tuning_; }

  absl::StatusOr<void*> allocate(int index, size_t bytes) override;
  void release(int index, void* handle, size_t bytes) override;
  absl::Status copy_from_host(int index, void* handle, size_t offset, const void* from,
                              size_t bytes) override;
  absl::Status copy_to_host(int index, void* handle, size_t offset, void* to,
                            size_t bytes) override;

  // A dense tensor for a kernel's own use. It may be dropped as soon as that is queued.
  absl::StatusOr<Tensor> scratch(Ints sizes, DType dtype);
  absl::StatusOr<Tensor> scratch(Ints sizes, DType dtype, Ints strides);

  // A block of kZeroedBytes. Whoever gives it back must have left it all zeros.
  static constexpr size_t kZeroedBytes = 1024;
  absl::StatusOr<Address> take_zeroed_block();
  void give_back_zeroed_block(Address block);

  // One such block for all kernels, which run in turn. Each leaves it as it found it.
  absl::StatusOr<Address> arrival_counters();

  absl::Status run(const Job& job);
  absl::Status wait();

  // See Libraries. These return whether one has taken the launch.
  bool can_multiply(const Product& product);
  bool can_convolve(const DenseConvolution& convolution);
  absl::StatusOr<bool> multiply(const Product& product);
  absl::StatusOr<bool> convolve(const DenseConvolution& convolution);

  bool allows_tf32() const { return allows_tf32_; }
  void allow_tf32(bool is_allowed) { allows_tf32_ = is_allowed; }

  // Records the launches of `work`, which must not wait, and runs none. Null if that fails.
  std::unique_ptr<Capture> capture(absl::FunctionRef<absl::Status()> work);
  absl::StatusOr<bool> replay(const Capture& capture);  // Returns whether it was launched.

  void release_idle_memory();

  // Lends the queue, which no other thread uses meanwhile.
  absl::Status with_queue(absl::FunctionRef<absl::Status(Queue&)> work);

 private:
  friend Capture;

  absl::StatusOr<bool> start_upload(Address to, const void* from, size_t bytes);
  absl::StatusOr<bool> in_library(absl::FunctionRef<bool(Libraries&, Workspace)> launch);
  absl::Status keep_pace(int launches, std::unique_lock<std::recursive_mutex> lock);

  const std::unique_ptr<Queue> queue_;
  const Device device_;
  const Tuning tuning_;
  std::atomic<bool> allows_tf32_ = false;
  std::atomic<int> launches_ahead_ = 0;
  std::recursive_mutex mutex_;  // A capture holds it throughout.
  MemoryPool pool_;
  std::unordered_map<std::string, absl::StatusOr<Kernel>> kernels_;
  std::vector<Address> zeroed_blocks_;
  Address arrival_counters_ = 0;
  char* staging_ = nullptr;
  size_t staged_bytes_ = 0;
  Capture* capture_ = nullptr;  // That which is being recorded.
};

// Of the first element, or 0 if there is none.
Address address_of(const Tensor& tensor);

// Another view of its storage, which starts `shift` elements after it.
absl::StatusOr<Tensor> view(const Tensor& tensor, Ints sizes, Ints strides, int64_t shift = 0);

}  // namespace sconce::gpu

#endif  // SCONCE_DEVICES_GPU_GPU_H_
