// Up to PyTorch 1.1 a comparison of tensors gave uint8, and code computes with that: 1 - (x > 0).
#ifndef SCONCE_ARCHIVE_MODEL_JSON_BYTE_MASKS_H_
#define SCONCE_ARCHIVE_MODEL_JSON_BYTE_MASKS_H_

#include <optional>

#include "sconce/ir/graph.h"

namespace sconce::archive::model_json {

// The sources of `code` with casts that keep the old meaning under today's operators: to uint8
// after each comparison of tensors, and to bool before each use as a mask. Empty if none is needed.
std::optional<ir::Sources> with_byte_masks(const ir::Code& code);

}  // namespace sconce::archive::model_json

#endif  // SCONCE_ARCHIVE_MODEL_JSON_BYTE_MASKS_H_
