// Writes files that PyTorch and NumPy read. Internal.
//
// A failure leaves whatever was at `path` as it was: a file is written beside it and then renamed.
// A device or pipe is written to instead. Equal inputs give equal bytes.
#ifndef SCONCE_ARCHIVE_WRITE_H_
#define SCONCE_ARCHIVE_WRITE_H_

#include <string_view>

#include "absl/status/status.h"
#include "sconce/ir/value.h"

namespace sconce::archive {

// Writes what torch.load(weights_only=True) reads. Tensors keep their devices, views and shared
// storages, which may be deferred. Named tuples become tuples, and enum members their values.
// Returns InvalidArgument for a script object, a future, or a container that holds itself.
absl::Status write_checkpoint(const Value& value, std::string_view path);

// Returns InvalidArgument unless `tensor` is strided, has data, and has a dtype that NumPy has.
absl::Status write_npy(const Tensor& tensor, std::string_view path);

absl::Status write_text(std::string_view text, std::string_view path);

}  // namespace sconce::archive

#endif  // SCONCE_ARCHIVE_WRITE_H_
