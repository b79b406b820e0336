#include "sconce/archive/arrays/deferred.h"

#include <algorithm>
#include <utility>

#include "sconce/devices/status.h"
#include "sconce/devices/tensors/tensor_encoding.h"

namespace sconce::archive {
namespace {

class RecordBytes final : public StorageSource {
 public:
  explicit RecordBytes(Record record) : record_(std::move(record)) {}

  absl::Status read(void* to, size_t bytes) const override {
    const absl::Status status = read_record(record_, to);
    return status.ok() ? status : annotate(status, concat(record_.source->name(), ": "));
  }

  absl::StatusOr<const void*> lend() const override {
    const absl::StatusOr<const void*> bytes = lend_record(record_);
    return bytes.ok() ? bytes : annotate(bytes.status(), concat(record_.source->name(), ": "));
  }

 private:
  Record record_;
};

class SwappedBytes final : public StorageSource {
 public:
  SwappedBytes(Ref<Storage> storage, size_t width) : storage_(std::move(storage)), width_(width) {}

  absl::Status read(void* to, size_t bytes) const override {
    SCONCE_RETURN_IF_ERROR(storage_->read(0, to, bytes));
    char* data = static_cast<char*>(to);
    for (size_t at = 0; at + width_ <= bytes; at += width_) {
      std::reverse(data + at, data + at + width_);
    }
    return absl::OkStatus();
  }

 private:
  Ref<Storage> storage_;
  size_t width_;
};

class ConvertedBytes final : public StorageSource {
 public:
  ConvertedBytes(Ref<Storage> storage, DType from, DType to)
      : storage_(std::move(storage)), from_(from), to_(to) {}

  absl::Status read(void* to, size_t bytes) const override {
    const auto count = static_cast<int64_t>(bytes / element_size(to_));
    SCONCE_ASSIGN_OR_RETURN(const Tensor stored, Tensor::empty({count}, from_));
    char* from = static_cast<char*>(stored.raw_data());
    SCONCE_RETURN_IF_ERROR(storage_->read(0, from, stored.storage()->size()));
    for (int64_t i = 0; i < count; ++i) {
      Scalar::load(from_, from + i * element_size(from_))
          .store(to_, static_cast<char*>(to) + i * element_size(to_));
    }
    return absl::OkStatus();
  }

 private:
  Ref<Storage> storage_;
  DType from_;
  DType to_;
};

}  // namespace

Ref<Storage> storage_of_record(Record record, Device device) {
  const size_t bytes = record.size;
  return Storage::deferred(device, bytes, make_ref<RecordBytes>(std::move(record)));
}

Ref<Storage> swap_bytes(const Ref<Storage>& storage, DType dtype) {
  const size_t width = element_size(dtype) / (is_complex(dtype) ? 2 : 1);
  if (width == 1) return storage;
  return Storage::deferred(storage->device(), storage->size(),
                           make_ref<SwappedBytes>(storage, width));
}

absl::StatusOr<Tensor> convert_later(const Tensor& tensor, DType dtype, Device device) {
  SCONCE_REQUIRE(encoding_of(tensor) == nullptr && !tensor.is_meta(),
                 "expected a plain tensor with data, but found ", tensor);
  const Ref<Storage>& stored = tensor.storage();
  Ref<Storage> storage = stored->deferred_copy(device);
  if (dtype != tensor.dtype()) {
    SCONCE_REQUIRE(has_arithmetic(dtype) && has_arithmetic(tensor.dtype()) && !is_quantized(dtype),
                   tensor, " cannot be converted to ", dtype);
    const size_t bytes = stored->size() / element_size(tensor.dtype()) * element_size(dtype);
    storage =
        Storage::deferred(device, bytes, make_ref<ConvertedBytes>(stored, tensor.dtype(), dtype));
  }
  return Tensor::view_of(storage, dtype, tensor.sizes(), tensor.strides(), tensor.storage_offset());
}

absl::StatusOr<Tensor> view_whole(Ref<Storage> storage, DType dtype, Ints sizes, Order order) {
  SCONCE_ASSIGN_OR_RETURN(const int64_t numel, count_elements(sizes));
  if (numel * element_size(dtype) != storage->size()) {
    return data_loss("the data is truncated or damaged: ", dtype, sizes, " takes ",
                     numel * element_size(dtype), " bytes, but there are ", storage->size());
  }
  Shape strides = contiguous_strides(sizes);
  if (order == Order::kColumnMajor) {
    strides = contiguous_strides(Shape(sizes.rbegin(), sizes.rend()));
    std::reverse(strides.begin(), strides.end());
  }
  return Tensor::view_of(std::move(storage), dtype, sizes, strides, 0);
}

}  // namespace sconce::archive
