// Storages whose bytes are made only when they are placed.
#ifndef SCONCE_ARCHIVE_ARRAYS_DEFERRED_H_
#define SCONCE_ARCHIVE_ARRAYS_DEFERRED_H_

#include "absl/status/statusor.h"
#include "sconce/archive/zip/record.h"
#include "sconce/devices/tensor.h"

namespace sconce::archive {

Ref<Storage> storage_of_record(Record record, Device device);

// The big-endian elements of `storage` in the host's order.
Ref<Storage> swap_bytes(const Ref<Storage>& storage, DType dtype);

// `tensor`, which must be plain, as if converted to `dtype` and copied to `device`.
absl::StatusOr<Tensor> convert_later(const Tensor& tensor, DType dtype, Device device);

enum class Order : uint8_t { kRowMajor, kColumnMajor };

// Views all of `storage`. Returns DataLoss unless it has exactly the bytes for `sizes`.
absl::StatusOr<Tensor> view_whole(Ref<Storage> storage, DType dtype, Ints sizes,
                                  Order order = Order::kRowMajor);

}  // namespace sconce::archive

#endif  // SCONCE_ARCHIVE_ARRAYS_DEFERRED_H_
