// The formats that are a text header and then raw elements: .npy and safetensors.
#ifndef SCONCE_ARCHIVE_ARRAYS_ARRAY_FILES_H_
#define SCONCE_ARCHIVE_ARRAYS_ARRAY_FILES_H_

#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "sconce/archive/arrays/deferred.h"
#include "sconce/archive/byte_source.h"
#include "sconce/archive/limits.h"
#include "sconce/ir/value.h"

namespace sconce::archive {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

// Views all of `storage` as an array whose type NumPy describes as `descr`, such as "<f4".
absl::StatusOr<Tensor> view_as_numpy(Ref<Storage> storage, std::string_view descr, Ints sizes,
                                     Order order);

absl::StatusOr<Value> read_npy(const std::shared_ptr<const ByteSource>& source,
                               const Limits& limits);

// A dict from names to tensors, in the order of the header.
absl::StatusOr<Value> read_safetensors(const std::shared_ptr<const ByteSource>& source,
                                       const Limits& limits);

}  // namespace sconce::archive

#endif  // SCONCE_ARCHIVE_ARRAYS_ARRAY_FILES_H_
