#ifndef SCONCE_DEVICES_TENSOR_H_
#define SCONCE_DEVICES_TENSOR_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sconce/devices/device.h"
#include "sconce/devices/dtype.h"
#include "sconce/devices/ref.h"
#include "sconce/devices/scalar.h"
#include "sconce/devices/shape.h"
#include "sconce/devices/storage.h"

namespace sconce {

// How a tensor's elements are kept. The numbers are PyTorch's.
enum class Layout : uint8_t {
  kStrided = 0,
  kSparseCoo = 1,
  kSparseCsr = 2,
  kSparseCsc = 4,
  kSparseBsr = 5,
  kSparseBsc = 6,
};

// Internal: these are here only for the inline functions of Tensor, and change without notice.
namespace internal {

struct Encoding;  // See tensor_encoding.h.

enum class Tracking : uint8_t {
  kNone,
  kLeaf,     // Marked as requiring gradients.
  kDerived,  // Computed from a leaf.
  kSevered,  // A view that has no way to tell its base of a write.
};

struct TensorImpl final : RefCounted {
  bool is_tracked() const { return tracking == Tracking::kLeaf || tracking == Tracking::kDerived; }

  Ref<Storage> storage;
  Shape sizes;
  Shape strides;
  int64_t offset = 0;
  int64_t numel = 0;
  DType dtype = DType::kFloat32;
  Layout layout = Layout::kStrided;
  bool is_contiguous = true;
  bool requires_grad = false;  // As a file has it. Alone, it starts no history.
  Tracking tracking = Tracking::kNone;
  Ref<const RefCounted> encoding;
  Ref<TensorImpl> base;  // See tracking.h.
  Ref<RefCounted> history;
};

}  // namespace internal

// A strided view of a storage. Like a PyTorch tensor it is a reference: copies are the same
// tensor. Every view is checked against its storage when it is made.
//
// A default-constructed Tensor is undefined, and only defined() may be called on it.
class Tensor {
 public:
  Tensor() = default;

  // Views contiguous host memory, which the caller keeps alive for as long as the tensor or any
  // result that aliases it. The tensor is undefined if `sizes` is no shape; a module refuses that.
  static Tensor from_blob(void* data, Ints sizes, DType dtype);
  template <typename T>
  static Tensor from_blob(T* data, Ints sizes) {
    return from_blob(data, sizes, dtype_of<T>());
  }

  // Contiguous tensors on the CPU. They fail if `sizes` is no shape or memory is short.
  static absl::StatusOr<Tensor> empty(Ints sizes, DType dtype = DType::kFloat32);
  static absl::StatusOr<Tensor> full(Ints sizes, Scalar value, DType dtype = DType::kFloat32);
  static absl::StatusOr<Tensor> copy_of(const void* data, size_t count, Ints sizes, DType dtype);
  template <typename T>
  static absl::StatusOr<Tensor> from_vector(const std::vector<T>& values, Ints sizes) {
    return copy_of(values.data(), values.size(), sizes, dtype_of<T>());
  }

  // Views `storage`; strides and offset count elements. Returns InvalidArgument if a stride is
  // negative or the view leaves the storage.
  static absl::StatusOr<Tensor> view_of(Ref<Storage> storage, DType dtype, Ints sizes, Ints strides,
                                        int64_t offset);

  bool defined() const { return static_cast<bool>(impl_); }
  bool is_same(const Tensor& other) const { return impl_ == other.impl_; }

  DType dtype() const { return impl_->dtype; }
  Device device() const { return impl_->storage->device(); }
  Layout layout() const { return impl_->layout; }
  bool is_meta() const { return device().is_meta(); }
  bool is_sparse() const { return layout() != Layout::kStrided; }

  int64_t dim() const { return static_cast<int64_t>(impl_->sizes.size()); }
  int64_t numel() const { return impl_->numel; }
  Ints sizes() const { return impl_->sizes; }
  Ints strides() const { return impl_->strides; }
  // `d` must be in [-dim(), dim()).
  int64_t size(int64_t d) const { return impl_->sizes.data()[d < 0 ? d + dim() : d]; }
  int64_t stride(int64_t d) const { return impl_->strides.data()[d < 0 ? d + dim() : d]; }
  bool is_contiguous() const { return impl_->is_contiguous; }

  const Ref<Storage>& storage() const { return impl_->storage; }
  int64_t storage_offset() const { return impl_->offset; }

  // Whether it is marked, was saved as marked, or derives from a marked tensor. See gradients.h.
  bool requires_grad() const;

  // The first element, or null unless this is a strided tensor on the CPU. Mind the strides.
  // A weight whose writable pointer has been taken is read anew on every call, which is slower.
  void* raw_data() const;
  const void* const_raw_data() const;
  // The same, but also null unless the elements are of type T, which may be const.
  template <typename T>
  T* data() const {
    if (dtype() != dtype_of<std::remove_const_t<T>>()) return nullptr;
    if constexpr (std::is_const_v<T>) {
      return static_cast<T*>(const_raw_data());
    } else {
      return static_cast<T*>(raw_data());
    }
  }

  // Copies the elements to host memory in row-major order, from any device. Fails on meta, for a
  // sparse tensor, and unless there is room for exactly numel() elements of the tensor's dtype.
  absl::Status copy_to(void* to, size_t count, DType dtype) const;
  template <typename T>
  absl::StatusOr<std::vector<T>> to_vector() const {
    std::vector<T> values(is_meta() || is_sparse() ? 0 : numel());
    absl::Status status = copy_to(values.data(), values.size(), dtype_of<T>());
    if (!status.ok()) return status;
    return values;
  }

  // Internal.
  explicit Tensor(Ref<internal::TensorImpl> impl) : impl_(std::move(impl)) {}
  internal::TensorImpl* impl() const { return impl_.get(); }

 private:
  Ref<internal::TensorImpl> impl_;
};

// Such as "float32[1, 3, 224, 224]", with the device added unless it is the CPU.
std::string to_string(const Tensor& tensor);

// The elements from a strided tensor's first to its last, both included; 0 if it is empty.
int64_t storage_extent(const Tensor& tensor);

}  // namespace sconce

#endif  // SCONCE_DEVICES_TENSOR_H_
