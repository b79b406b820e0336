// Turns a Value into a pickle that torch.load(weights_only=True) reads.
#ifndef SCONCE_ARCHIVE_ENCODER_H_
#define SCONCE_ARCHIVE_ENCODER_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "sconce/ir/value.h"

namespace sconce::archive {

struct SavedStorage {
  Ref<Storage> storage;
  DType dtype;  // That of its storage class; uint8 for an untyped storage.
  bool is_typed;

  size_t numel() const { return storage->size() / element_size(dtype); }
};

struct EncodedValue {
  std::string pickle;
  std::vector<SavedStorage> storages;  // The key of each is its position.
};

// Reads no tensor's bytes.
absl::StatusOr<EncodedValue> encode(const Value& value);

}  // namespace sconce::archive

#endif  // SCONCE_ARCHIVE_ENCODER_H_
