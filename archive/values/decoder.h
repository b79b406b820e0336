// Turns a parsed pickle, of either of PyTorch's dialects, into a Value.
#ifndef SCONCE_ARCHIVE_VALUES_DECODER_H_
#define SCONCE_ARCHIVE_VALUES_DECODER_H_

#include <optional>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "sconce/archive/pickle/unpickler.h"
#include "sconce/archive/zip/record.h"
#include "sconce/ir/script/compiler.h"
#include "sconce/ir/value.h"

namespace sconce::archive {

// What a persistent id says: ("storage", class, key, location, numel[, view]).
struct StorageId {
  std::string_view key;
  DType dtype;
  Device device;
  int64_t numel;

  // Very old streams may mean only a part of the storage.
  int64_t view_offset;
  int64_t view_numel;

  uint64_t bytes() const { return numel * element_size(dtype); }
};

absl::StatusOr<StorageId> parse_storage_id(const PickleNode& persistent_id);

// These return an error that names a global that is not on the allowlist. The second also allows
// the classes of an archive's own code.
absl::Status check_global(std::string_view name);
absl::Status check_script_global(std::string_view name);

// A checkpoint's pickle, and the tensor, storage or device that each of its nodes gave.
struct Transcript {
  Pickle pickle;
  std::vector<std::pair<const PickleNode*, Value>> leaves;
};

struct DecodeOptions {
  absl::FunctionRef<absl::StatusOr<Record>(std::string_view key)> find_storage;
  ir::Compiler* compiler = nullptr;  // Null for a file without code.
  bool is_big_endian = false;
  Transcript* transcript = nullptr;      // Gets the leaves, unless null.
  absl::Span<const Value> tensor_table;  // What attributes.pkl refers to by position.
};

// Whatever the pickle shares, the value shares. It has no cycle, and is within ir::kMaxValueDepth.
absl::StatusOr<Value> decode(const Pickle& pickle, const DecodeOptions& options,
                             const Limits& limits);

}  // namespace sconce::archive

#endif  // SCONCE_ARCHIVE_VALUES_DECODER_H_
