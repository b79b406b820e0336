// What files call dtypes and layouts. Readers and writers share these tables.
#ifndef SCONCE_ARCHIVE_ARRAYS_NAMES_H_
#define SCONCE_ARCHIVE_ARRAYS_NAMES_H_

#include <optional>
#include <string_view>

#include "sconce/devices/tensor.h"

namespace sconce::archive {

struct DTypeNames {
  DType dtype;
  std::string_view storage;      // As in torch.FloatStorage.
  bool is_classic;               // Python has that class too, and not just TorchScript.
  std::string_view numpy;        // Empty if the format lacks the dtype.
  std::string_view safetensors;  // Likewise.
};

const DTypeNames& names_of(DType dtype);

// find_dtype(&DTypeNames::numpy, "f4")
std::optional<DType> find_dtype(std::string_view DTypeNames::*column, std::string_view name);

std::string_view layout_name(Layout layout);  // "torch.sparse_coo"
std::optional<Layout> find_layout(std::string_view name);

}  // namespace sconce::archive

#endif  // SCONCE_ARCHIVE_ARRAYS_NAMES_H_
