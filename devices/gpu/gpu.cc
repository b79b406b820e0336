#include "sconce/devices/gpu/gpu.h"

#include <algorithm>
#include <cstring>

#include "sconce/devices/status.h"
#include "sconce/devices/support/device_reports.h"

namespace sconce::gpu {
namespace {

// The host gets no further ahead than this, so that a deadline still means something.
constexpr int kMostLaunchesAhead = 2048;

// Uploads wait only once they have used this up.
constexpr size_t kStagingBytes = size_t{32} << 20;

Address to_address(void* handle) { return reinterpret_cast<Address>(handle); }

}  // namespace

Capture::~Capture() {
  const std::lock_guard lock(gpu_.mutex_);
  if (graph_ != nullptr) graphs_->destroy_graph(graph_);
  for (const Block& block : blocks_) gpu_.pool_.release(block.address, block.bytes);
}

Gpu::Gpu(std::unique_ptr<Queue> queue, Device device, Tuning tuning)
    : queue_(std::move(queue)), device_(device), tuning_(tuning), pool_(*queue_) {}

absl::StatusOr<void*> Gpu::allocate(int, size_t bytes) {
  const std::lock_guard lock(mutex_);
  for (Capture::Block& block :
       capture_ == nullptr ? absl::Span<Capture::Block>() : absl::MakeSpan(capture_->blocks_)) {
    if (block.bytes >= bytes && !std::exchange(block.is_in_use, true))
      return reinterpret_cast<void*>(block.address);
  }
  SCONCE_ASSIGN_OR_RETURN(const Address block, pool_.allocate(bytes));
  if (capture_ != nullptr) capture_->blocks_.push_back({block, bytes, true});
  return reinterpret_cast<void*>(block);
}

void Gpu::release(int, void* handle, size_t bytes) {
  const std::lock_guard lock(mutex_);
  if (capture_ != nullptr) {
    const auto kept =
        std::ranges::find(capture_->blocks_, to_address(handle), &Capture::Block::address);
    if (kept != capture_->blocks_.end()) return void(kept->is_in_use = false);
  }
  pool_.release(to_address(handle), bytes);
}

absl::StatusOr<bool> Gpu::start_upload(Address to, const void* from, size_t bytes) {
  if (bytes > kStagingBytes || tuning_.is_blocking) return false;
  const std::lock_guard lock(mutex_);
  if (staging_ == nullptr) staging_ = queue_->allocate_staging(kStagingBytes);
  if (staging_ == nullptr) return false;
  if (staged_bytes_ + bytes > kStagingBytes) {
    SCONCE_RETURN_IF_ERROR(wait());
    staged_bytes_ = 0;
  }
  char* const staged = staging_ + std::exchange(staged_bytes_, staged_bytes_ + bytes);
  std::memcpy(staged, from, bytes);
  SCONCE_RETURN_IF_ERROR(queue_->start_write(to, staged, bytes));
  return true;
}

absl::Status Gpu::copy_from_host(int, void* handle, size_t offset, const void* from, size_t bytes) {
  const Address to = to_address(handle) + offset;
  SCONCE_ASSIGN_OR_RETURN(const bool has_started, start_upload(to, from, bytes));
  return has_started ? absl::OkStatus() : queue_->write(to, from, bytes);
}

absl::Status Gpu::copy_to_host(int, void* handle, size_t offset, void* to, size_t bytes) {
  if (DeviceReports* reports = DeviceReports::current())
    SCONCE_RETURN_IF_ERROR(reports->make_checks());
  launches_ahead_ = 0;
  return queue_->read(to_address(handle) + offset, to, bytes);
}

absl::StatusOr<Tensor> Gpu::scratch(Ints sizes, DType dtype) {
  return scratch(sizes, dtype, contiguous_strides(sizes));
}

absl::StatusOr<Tensor> Gpu::scratch(Ints sizes, DType dtype, Ints strides) {
  SCONCE_ASSIGN_OR_RETURN(const int64_t count, count_elements(sizes));
  SCONCE_ASSIGN_OR_RETURN(Ref<Storage> storage,
                          Storage::allocate(*this, device_, count * element_size(dtype)));
  return Tensor::view_of(std::move(storage), dtype, sizes, strides, 0);
}

absl::StatusOr<Address> Gpu::take_zeroed_block() {
  const std::lock_guard lock(mutex_);
  if (zeroed_blocks_.empty()) {
    static constexpr char kZeros[kZeroedBytes] = {};
    SCONCE_ASSIGN_OR_RETURN(const Address block, pool_.allocate(kZeroedBytes));
    SCONCE_RETURN_IF_ERROR(
        copy_from_host(0, reinterpret_cast<void*>(block), 0, kZeros, kZeroedBytes));
    return block;
  }
  const Address block = zeroed_blocks_.back();
  zeroed_blocks_.pop_back();
  return block;
}

void Gpu::give_back_zeroed_block(Address block) {
  const std::lock_guard lock(mutex_);
  zeroed_blocks_.push_back(block);
}

absl::StatusOr<Address> Gpu::arrival_counters() {
  const std::lock_guard lock(mutex_);
  if (arrival_counters_ == 0) {
    SCONCE_ASSIGN_OR_RETURN(arrival_counters_, take_zeroed_block());
  }
  return arrival_counters_;
}

absl::Status Gpu::keep_pace(int launches, std::unique_lock<std::recursive_mutex> lock) {
  if (capture_ != nullptr) {
    capture_->launches_ += launches;
    return capture_->launches_ < kMostLaunchesAhead ? absl::OkStatus()
                                                    : resource_exhausted("the capture is too long");
  }
  lock.unlock();
  return tuning_.is_blocking || (launches_ahead_ += launches) >= kMostLaunchesAhead
             ? wait()
             : absl::OkStatus();
}

absl::Status Gpu::wait() {
  launches_ahead_ = 0;
  return queue_->wait();
}

absl::Status Gpu::run(const Job& job) {
  std::unique_lock lock(mutex_);
  absl::StatusOr<Kernel>& kernel = kernels_[job.variant];
  if (!kernel.ok() && !absl::IsFailedPrecondition(kernel.status()))
    kernel = queue_->compile(job.write_source(), job.entry);
  SCONCE_RETURN_IF_ERROR(kernel.status());
  SCONCE_RETURN_IF_ERROR(queue_->launch(*kernel, job.groups, job.buffers, job.parameters));
  return keep_pace(1, std::move(lock));
}

bool Gpu::can_multiply(const Product& product) {
  const std::lock_guard lock(mutex_);
  return queue_->libraries() != nullptr && queue_->libraries()->can_multiply(product);
}

bool Gpu::can_convolve(const DenseConvolution& convolution) {
  const std::lock_guard lock(mutex_);
  return queue_->libraries() != nullptr && queue_->libraries()->can_convolve(convolution);
}

absl::StatusOr<bool> Gpu::in_library(absl::FunctionRef<bool(Libraries&, Workspace)> launch) {
  std::unique_lock lock(mutex_);
  void* lent = nullptr;
  size_t lent_bytes = 0;
  const auto lend = [&](size_t bytes) {
    lent_bytes = bytes;
    return to_address(lent = allocate(0, bytes).value_or(nullptr));
  };
  const bool has_run = queue_->libraries() != nullptr && launch(*queue_->libraries(), lend);
  if (lent != nullptr) release(0, lent, lent_bytes);
  if (has_run) SCONCE_RETURN_IF_ERROR(keep_pace(1, std::move(lock)));
  return has_run;
}

absl::StatusOr<bool> Gpu::multiply(const Product& product) {
  return in_library(
      [&](Libraries& libraries, Workspace room) { return libraries.multiply(product, room); });
}

absl::StatusOr<bool> Gpu::convolve(const DenseConvolution& convolution) {
  return in_library(
      [&](Libraries& libraries, Workspace room) { return libraries.convolve(convolution, room); });
}

std::unique_ptr<Capture> Gpu::capture(absl::FunctionRef<absl::Status()> work) {
  const std::lock_guard lock(mutex_);
  auto made = std::make_unique<Capture>(*this);
  Graphs* const graphs = made->graphs_ = queue_->graphs();
  if (graphs == nullptr || tuning_.is_blocking || !graphs->begin_capture().ok()) return nullptr;
  capture_ = made.get();
  const bool is_whole = work().ok();
  capture_ = nullptr;
  made->graph_ = graphs->end_capture().value_or(nullptr);
  return is_whole && made->graph_ != nullptr ? std::move(made) : nullptr;
}

absl::StatusOr<bool> Gpu::replay(const Capture& capture) {
  std::unique_lock lock(mutex_);
  if (queue_->graphs() == nullptr || !capture.graphs_->launch_graph(capture.graph_).ok())
    return false;
  SCONCE_RETURN_IF_ERROR(keep_pace(capture.launches_, std::move(lock)));
  return true;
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

absl::StatusOr<Tensor> view(const Tensor& tensor, Ints sizes, Ints strides, int64_t shift) {
  return Tensor::view_of(tensor.storage(), tensor.dtype(), sizes, strides,
                         tensor.storage_offset() + shift);
}

}  // namespace sconce::gpu
