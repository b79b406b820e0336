#include "sconce/devices/gpu/gpu.h"

#include "sconce/devices/status.h"

namespace sconce::gpu {
namespace {

// The host gets no further ahead than this, so that a deadline still means something.
constexpr int kMostLaunchesAhead = 2048;

constexpr Fault kNoFault;

Address to_address(void* handle) { return reinterpret_cast<Address>(handle); }

}  // namespace

Gpu::Gpu(std::unique_ptr<Queue> queue, Device device, Tuning tuning)
    : queue_(std::move(queue)), device_(device), tuning_(tuning), pool_(*queue_) {}

absl::StatusOr<void*> Gpu::allocate(int, size_t bytes) {
  const std::lock_guard lock(mutex_);
  SCONCE_ASSIGN_OR_RETURN(const Address block, pool_.allocate(bytes));
  return reinterpret_cast<void*>(block);
}

void Gpu::release(int, void* handle, size_t bytes) {
  const std::lock_guard lock(mutex_);
  pool_.release(to_address(handle), bytes);
}

absl::Status Gpu::copy_from_host(int, void* handle, size_t offset, const void* from, size_t bytes) {
  const std::lock_guard lock(mutex_);
  launches_ahead_ = 0;
  return queue_->write(to_address(handle) + offset, from, bytes);
}

absl::Status Gpu::copy_to_host(int, void* handle, size_t offset, void* to, size_t bytes) {
  const std::lock_guard lock(mutex_);
  launches_ahead_ = 0;
  return queue_->read(to_address(handle) + offset, to, bytes);
}

absl::StatusOr<Tensor> Gpu::scratch(Ints sizes, DType dtype) {
  SCONCE_ASSIGN_OR_RETURN(const int64_t count, count_elements(sizes));
  SCONCE_ASSIGN_OR_RETURN(Ref<Storage> storage,
                          Storage::allocate(*this, device_, count * element_size(dtype)));
  return Tensor::view_of(std::move(storage), dtype, sizes, contiguous_strides(sizes), 0);
}

absl::Status Gpu::launch(const Job& job) {
  Kernel& kernel = kernels_[job.variant];
  if (kernel == nullptr) {
    SCONCE_ASSIGN_OR_RETURN(kernel, queue_->compile(job.write_source(), job.entry));
  }
  return queue_->launch(kernel, job.groups, job.buffers, job.parameters);
}

absl::Status Gpu::keep_pace() {
  if (!tuning_.is_blocking && ++launches_ahead_ < kMostLaunchesAhead) return absl::OkStatus();
  launches_ahead_ = 0;
  return queue_->wait();
}

absl::Status Gpu::run(const Job& job) {
  const std::lock_guard lock(mutex_);
  SCONCE_RETURN_IF_ERROR(launch(job));
  return keep_pace();
}

absl::StatusOr<Address> Gpu::fault_address() {
  const std::lock_guard lock(mutex_);
  if (fault_ != 0) return fault_;
  SCONCE_ASSIGN_OR_RETURN(const Address block, pool_.allocate(sizeof(Fault)));
  SCONCE_RETURN_IF_ERROR(queue_->write(block, &kNoFault, sizeof(Fault)));
  return fault_ = block;
}

// Holding a fault back until the next read would be faster, but another thread might make that
// read.
absl::StatusOr<std::optional<Fault>> Gpu::run_checked(const Job& job) {
  const std::lock_guard lock(mutex_);
  SCONCE_RETURN_IF_ERROR(launch(job));
  Fault fault;
  launches_ahead_ = 0;
  SCONCE_RETURN_IF_ERROR(queue_->read(fault_, &fault, sizeof fault));
  if (fault.is_set == 0) return std::nullopt;
  SCONCE_RETURN_IF_ERROR(queue_->write(fault_, &kNoFault, sizeof(Fault)));
  return fault;
}

bool Gpu::can_multiply(const Product& product) {
  const std::lock_guard lock(mutex_);
  return queue_->can_multiply(product);
}

absl::Status Gpu::multiply(const Product& product) {
  const std::lock_guard lock(mutex_);
  SCONCE_RETURN_IF_ERROR(queue_->multiply(product));
  return keep_pace();
}

void Gpu::release_idle_memory() {
  const std::lock_guard lock(mutex_);
  pool_.trim();
}

absl::Status Gpu::with_queue(absl::FunctionRef<absl::Status(Queue&)> work) {
  const std::lock_guard lock(mutex_);
  return work(*queue_);
}

Address address_of(const Tensor& tensor) {
  if (!tensor.defined() || tensor.numel() == 0) return 0;
  return to_address(tensor.storage()->handle()) +
         tensor.storage_offset() * element_size(tensor.dtype());
}

}  // namespace sconce::gpu
