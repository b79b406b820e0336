#include "sconce/devices/tensor.h"

#include <cstring>

#include "sconce/devices/status.h"
#include "sconce/devices/support/float_environment.h"
#include "sconce/devices/support/host_access.h"
#include "sconce/devices/tensors/tracking.h"

namespace sconce {
namespace {

bool are_contiguous(Ints sizes, Ints strides) {
  int64_t expected = 1;
  for (size_t d = sizes.size(); d-- > 0;) {
    if (sizes[d] != 1 && strides[d] != expected) return false;
    expected *= sizes[d];
  }
  return true;
}

bool fits(const Storage& storage, DType dtype, Ints sizes, Ints strides, int64_t offset) {
  int64_t last = offset;
  for (size_t d = 0; d < sizes.size(); ++d) {
    int64_t span = 0;
    if (__builtin_mul_overflow(sizes[d] - 1, strides[d], &span) ||
        __builtin_add_overflow(last, span, &last)) {
      return false;
    }
  }
  // The packed dtypes hold several elements in a byte.
  if (dtype == DType::kQUInt4x2) last /= 2;
  if (dtype == DType::kQUInt2x4) last /= 4;
  return static_cast<uint64_t>(last) < storage.size() / element_size(dtype);
}

char* first_element(const Tensor& tensor) {
  const Storage& storage = *tensor.storage();
  if (!tensor.device().is_cpu() || tensor.is_sparse() || !RuntimeScope::note_access(storage).ok()) {
    return nullptr;
  }
  char* base = static_cast<char*>(storage.handle());
  if (base == nullptr) return nullptr;
  return tensor.numel() == 0 ? base : base + tensor.storage_offset() * element_size(tensor.dtype());
}

// Copies a strided block to `to` in row-major order, and returns the end of what it wrote.
char* pack(const char* from, Ints sizes, Ints strides, size_t width, char* to) {
  if (sizes.empty()) return static_cast<char*>(std::memcpy(to, from, width)) + width;
  for (int64_t i = 0; i < sizes[0]; ++i) {
    to = pack(from + i * strides[0] * width, sizes.subspan(1), strides.subspan(1), width, to);
  }
  return to;
}

}  // namespace

absl::StatusOr<Tensor> Tensor::view_of(Ref<Storage> storage, DType dtype, Ints sizes, Ints strides,
                                       int64_t offset) {
  SCONCE_ASSIGN_OR_RETURN(const int64_t numel, count_elements(sizes));
  SCONCE_REQUIRE(storage, "a tensor needs a storage");
  SCONCE_REQUIRE(sizes.size() == strides.size(), "the shape ", sizes, " and the strides ", strides,
                 " differ in length");
  SCONCE_REQUIRE(offset >= 0, "the storage offset ", offset, " is negative");
  for (const int64_t stride : strides) {
    SCONCE_REQUIRE(stride >= 0, "the strides ", strides, " include a negative one");
  }
  SCONCE_REQUIRE(numel == 0 || fits(*storage, dtype, sizes, strides, offset), "a ", dtype,
                 " view of shape ", sizes, ", strides ", strides, " and offset ", offset,
                 " is out of bounds for its storage of ", storage->size(), " bytes");
  auto impl = make_ref<internal::TensorImpl>();
  impl->storage = std::move(storage);
  impl->sizes.assign(sizes.begin(), sizes.end());
  impl->strides.assign(strides.begin(), strides.end());
  impl->offset = offset;
  impl->numel = numel;
  impl->dtype = dtype;
  impl->is_contiguous = numel == 0 || are_contiguous(sizes, strides);
  return Tensor(std::move(impl));
}

Tensor Tensor::from_blob(void* data, Ints sizes, DType dtype) {
  const absl::StatusOr<int64_t> numel = count_elements(sizes);
  if (!numel.ok() || (data == nullptr && *numel > 0)) return {};
  Ref<Storage> storage = Storage::wrap(data, *numel * element_size(dtype));
  return view_of(std::move(storage), dtype, sizes, contiguous_strides(sizes), 0).value_or(Tensor());
}

absl::StatusOr<Tensor> Tensor::empty(Ints sizes, DType dtype) {
  SCONCE_ASSIGN_OR_RETURN(const int64_t numel, count_elements(sizes));
  SCONCE_ASSIGN_OR_RETURN(Ref<Storage> storage,
                          Storage::allocate(host_memory(), Device(), numel * element_size(dtype)));
  return view_of(std::move(storage), dtype, sizes, contiguous_strides(sizes), 0);
}

absl::StatusOr<Tensor> Tensor::full(Ints sizes, Scalar value, DType dtype) {
  SCONCE_REQUIRE(has_arithmetic(dtype), "a ", dtype, " tensor cannot be filled with a number");
  SCONCE_ASSIGN_OR_RETURN(Tensor tensor, empty(sizes, dtype));
  char* data = first_element(tensor);
  const DefaultFloatEnvironment environment;
  for (int64_t i = 0; i < tensor.numel(); ++i) value.store(dtype, data + i * element_size(dtype));
  return tensor;
}

absl::StatusOr<Tensor> Tensor::copy_of(const void* data, size_t count, Ints sizes, DType dtype) {
  SCONCE_ASSIGN_OR_RETURN(const int64_t numel, count_elements(sizes));
  SCONCE_REQUIRE(count == static_cast<size_t>(numel), "the shape ", sizes, " takes ", numel,
                 " elements, not ", count);
  SCONCE_ASSIGN_OR_RETURN(Tensor tensor, empty(sizes, dtype));
  SCONCE_RETURN_IF_ERROR(tensor.storage()->write(0, data, count * element_size(dtype)));
  return tensor;
}

bool Tensor::requires_grad() const { return impl_->requires_grad || is_tracked(*this); }

void* Tensor::raw_data() const {
  if (!RuntimeScope::is_active()) {
    if (!storage()->make_writable().ok()) return nullptr;
    storage()->mark_volatile();
  }
  return first_element(*this);
}

const void* Tensor::const_raw_data() const { return first_element(*this); }

absl::Status Tensor::copy_to(void* to, size_t count, DType wanted) const {
  SCONCE_REQUIRE(!is_sparse(), "a sparse tensor cannot be read as an array; make it dense first");
  SCONCE_REQUIRE(wanted == dtype(), "the tensor holds ", dtype(), ", not ", wanted);
  if (is_meta()) return storage()->read(0, to, 0);  // Gives the error that names the tensor.
  SCONCE_REQUIRE(count == static_cast<size_t>(numel()), "the tensor has ", numel(),
                 " elements, not ", count);
  if (count == 0) return absl::OkStatus();
  SCONCE_REQUIRE(!is_quantized(dtype()) || has_arithmetic(dtype()), "the elements of a ", dtype(),
                 " tensor share bytes, so they cannot be read as an array; dequantize it first");
  const size_t width = element_size(dtype());
  if (is_contiguous()) return storage()->read(storage_offset() * width, to, count * width);
  SCONCE_RETURN_IF_ERROR(RuntimeScope::note_access(*storage()));
  const RuntimeScope scope;
  Tensor staged = *this;
  if (const_raw_data() == nullptr) {
    SCONCE_ASSIGN_OR_RETURN(staged, empty({storage_extent(*this)}, dtype()));
    SCONCE_RETURN_IF_ERROR(
        storage()->read(storage_offset() * width, staged.raw_data(), staged.numel() * width));
  }
  pack(first_element(staged), sizes(), strides(), width, static_cast<char*>(to));
  return absl::OkStatus();
}

std::string to_string(const Tensor& tensor) {
  if (!tensor.defined()) return "an undefined tensor";
  std::string text = concat(tensor.is_sparse() ? "sparse " : "", tensor.dtype(), tensor.sizes());
  return tensor.device().is_cpu() ? text : concat(text, " on ", tensor.device());
}

int64_t storage_extent(const Tensor& tensor) {
  if (tensor.numel() == 0) return 0;
  int64_t extent = 1;
  for (int64_t d = 0; d < tensor.dim(); ++d) extent += (tensor.size(d) - 1) * tensor.stride(d);
  return extent;
}

}  // namespace sconce
