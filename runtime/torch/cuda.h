// CUDA's streams, events and guards. No header of CUDA's is needed.
//
// Sconce runs all of a device's work on one stream, so every stream from the pool is that one. That
// orders more than was asked for, and never less.
#ifndef SCONCE_RUNTIME_TORCH_CUDA_H_
#define SCONCE_RUNTIME_TORCH_CUDA_H_

#include "sconce/runtime/torch/device_guard.h"

struct CUstream_st;  // A cudaStream_t points to one.

namespace c10::cuda {

inline DeviceIndex device_count() { return static_cast<DeviceIndex>(at::getNumGPUs()); }
inline DeviceIndex current_device() { return bridge::current_cuda_index(); }
inline void set_device(DeviceIndex index) {
  TORCH_CHECK(index >= 0 && index < device_count(), "there is no device ", Device(kCUDA, index));
  bridge::current_cuda_index() = index;
}
inline void device_synchronize() { torch::cuda::synchronize(); }

class SCONCE_TORCH_TAG CUDAStream {
 public:
  Device device() const { return {kCUDA, index_}; }
  DeviceIndex device_index() const { return index_; }
  int64_t id() const { return reinterpret_cast<intptr_t>(stream_); }
  ::CUstream_st* stream() const { return stream_; }
  operator ::CUstream_st*() const { return stream_; }  // NOLINT(google-explicit-constructor)

  void synchronize() const { torch::cuda::synchronize(index_); }
  bool query() const {
    synchronize();
    return true;
  }

  bool operator==(const CUDAStream& other) const {
    return index_ == other.index_ && stream_ == other.stream_;
  }
  bool operator!=(const CUDAStream& other) const { return !(*this == other); }

  // Internal.
  CUDAStream(::CUstream_st* stream, DeviceIndex index)
      : stream_(stream), index_(index < 0 ? current_device() : index) {
    TORCH_CHECK(index_ < device_count(), "there is no device ", device());
  }
  std::atomic<::CUstream_st*>& in_use() const {
    static std::array<std::atomic<::CUstream_st*>, INT8_MAX + 1> by_device = {};
    return by_device[index_];
  }

 private:
  ::CUstream_st* stream_;
  DeviceIndex index_;
};

inline CUDAStream getDefaultCUDAStream(DeviceIndex index = -1) { return {nullptr, index}; }
inline CUDAStream getCurrentCUDAStream(DeviceIndex index = -1) {
  return {getDefaultCUDAStream(index).in_use(), index};
}
inline CUDAStream getStreamFromPool(bool /*is_high_priority*/ = false, DeviceIndex index = -1) {
  return getCurrentCUDAStream(index);
}
inline CUDAStream getStreamFromExternal(::CUstream_st* stream, DeviceIndex index) {
  return {stream, index};
}

// For every thread.
inline void setCurrentCUDAStream(const CUDAStream& stream) {
  if (stream.in_use() == stream.stream()) return;
  bridge::check(sconce_cuda_use_stream(stream.device().str().c_str(), stream.stream()));
  stream.in_use() = stream.stream();
}

struct SCONCE_TORCH_TAG CUDAGuard : DeviceGuard {
  explicit CUDAGuard(const Device& device) : DeviceGuard(device) {}
  explicit CUDAGuard(DeviceIndex index) : DeviceGuard({kCUDA, index}) {}
  void set_device(const Device& device) { reset_device(device); }
};

struct SCONCE_TORCH_TAG OptionalCUDAGuard : OptionalDeviceGuard {
  using OptionalDeviceGuard::OptionalDeviceGuard;
  void set_device(const Device& device) { reset_device(device); }
  void set_index(DeviceIndex index) { reset_device({kCUDA, index}); }
};

class SCONCE_TORCH_TAG CUDAStreamGuard : DeviceGuard {
 public:
  explicit CUDAStreamGuard(const CUDAStream& stream)
      : DeviceGuard(stream.device()), original_(getCurrentCUDAStream()) {
    setCurrentCUDAStream(stream);
  }
  ~CUDAStreamGuard() { setCurrentCUDAStream(original_); }

  using DeviceGuard::current_device;
  using DeviceGuard::original_device;
  CUDAStream original_stream() const { return original_; }
  CUDAStream current_stream() const { return getCurrentCUDAStream(original_.device_index()); }

 private:
  const CUDAStream original_;
};

class SCONCE_TORCH_TAG OptionalCUDAStreamGuard {
 public:
  OptionalCUDAStreamGuard() = default;
  explicit OptionalCUDAStreamGuard(const optional<CUDAStream>& stream) {
    if (stream) reset_stream(*stream);
  }

  void reset_stream(const CUDAStream& stream) { guard_.emplace(stream); }
  void reset() { guard_.reset(); }

 private:
  optional<CUDAStreamGuard> guard_;
};

namespace CUDACachingAllocator {

inline void emptyCache() {
  for (DeviceIndex i = 0; i < device_count(); ++i)
    bridge::check(sconce_cuda_release_idle_memory(Device(kCUDA, i).str().c_str()));
}

}  // namespace CUDACachingAllocator
}  // namespace c10::cuda

// Only CUDA has streams.
namespace c10 {
using Stream = cuda::CUDAStream;
using StreamGuard = cuda::CUDAStreamGuard;
using OptionalStreamGuard = cuda::OptionalCUDAStreamGuard;
}  // namespace c10

namespace at::cuda {

using namespace c10::cuda;  // NOLINT(google-build-using-namespace): as in libtorch.

inline bool is_available() { return hasCUDA(); }
using at::getNumGPUs;

// Recording waits for the stream, so an event that has been recorded has happened.
class SCONCE_TORCH_TAG CUDAEvent {
 public:
  CUDAEvent() = default;
  explicit CUDAEvent(unsigned /*flags*/) {}

  void record(const CUDAStream& stream = getCurrentCUDAStream()) {
    stream.synchronize();
    time_ = std::chrono::steady_clock::now();
  }
  bool isCreated() const { return time_.has_value(); }
  bool query() const { return true; }
  void synchronize() const {}
  void block(const CUDAStream& /*stream*/) const {}

  // In milliseconds.
  float elapsed_time(const CUDAEvent& later) const {
    TORCH_CHECK(isCreated() && later.isCreated(), "both events must have been recorded");
    return std::chrono::duration<float, std::milli>(*later.time_ - *time_).count();
  }

 private:
  optional<std::chrono::steady_clock::time_point> time_;
};

}  // namespace at::cuda

#endif  // SCONCE_RUNTIME_TORCH_CUDA_H_
