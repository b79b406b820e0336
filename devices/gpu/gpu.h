#ifndef SCONCE_DEVICES_GPU_GPU_H_
#define SCONCE_DEVICES_GPU_GPU_H_

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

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
};

// What a kernel reports when its inputs are at fault. The layout is that of report() in
// elements.cl.
struct Fault {
  int64_t is_set = 0;
  int64_t value = 0;
  int64_t which = 0;
};

// One device: its queue, its memory and its compiled kernels. A handle of its memory is an Address.
// Any thread may call any method.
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

  // A contiguous tensor for a kernel's own use. It may be dropped as soon as that is queued.
  absl::StatusOr<Tensor> scratch(Ints sizes, DType dtype);

  absl::Status run(const Job& job);

  // Where the kernel of a job reports, and a run that waits to see whether it did.
  absl::StatusOr<Address> fault_address();
  absl::StatusOr<std::optional<Fault>> run_checked(const Job& job);

  bool can_multiply(const Product& product);
  absl::Status multiply(const Product& product);

  void release_idle_memory();

  // Lends the queue, which no other thread uses meanwhile.
  absl::Status with_queue(absl::FunctionRef<absl::Status(Queue&)> work);

 private:
  absl::Status launch(const Job& job);
  absl::Status keep_pace();

  const std::unique_ptr<Queue> queue_;
  const Device device_;
  const Tuning tuning_;
  std::mutex mutex_;
  MemoryPool pool_;
  std::unordered_map<std::string, Kernel> kernels_;
  Address fault_ = 0;
  int launches_ahead_ = 0;
};

// Of the first element, or 0 if there is none.
Address address_of(const Tensor& tensor);

}  // namespace sconce::gpu

#endif  // SCONCE_DEVICES_GPU_GPU_H_
