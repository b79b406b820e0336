// Parses a pickle into a description of what it would build. Nothing is looked up or called.
#ifndef SCONCE_ARCHIVE_PICKLE_UNPICKLER_H_
#define SCONCE_ARCHIVE_PICKLE_UNPICKLER_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "sconce/archive/byte_source.h"
#include "sconce/archive/limits.h"

namespace sconce::archive {

struct PickleNode {
  enum class Kind : uint8_t {
    kNone,
    kBool,          // integer
    kInt,           // integer
    kWideInt,       // text: more than 64 bits, little-endian.
    kFloat,         // integer: its bits.
    kText,          // text
    kBytes,         // text
    kTuple,         // items
    kList,          // items
    kSet,           // items
    kDict,          // items: keys and values in turn.
    kGlobal,        // text: "module.name".
    kCall,          // callee(argument), then given `items` as a dict is, then `state`.
    kPersistentId,  // argument
  };

  Kind kind = Kind::kNone;
  bool is_shared = false;  // It is used more than once, perhaps inside itself.
  int64_t integer = 0;
  std::string text;
  std::vector<const PickleNode*> items;
  const PickleNode* callee = nullptr;  // Always a global.
  const PickleNode* argument = nullptr;
  const PickleNode* state = nullptr;  // May be null.
};

struct Pickle {
  std::vector<std::unique_ptr<PickleNode>> nodes;  // Every one, in the order of the file.
  const PickleNode* root = nullptr;
  uint64_t end = 0;  // The offset of the first byte after it.
};

struct UnpickleOptions {
  // Sees each global as it is named, so that a refusal comes before whatever else is unusual about
  // its object.
  absl::Status (*check_global)(std::string_view name) = nullptr;
  bool has_signed_bytes = false;  // Up to 1.2, PyTorch wrote -128 to 127 as BININT1.
};

// Parses the pickle that starts at `offset`. The result may be of any depth, and may have cycles.
absl::StatusOr<Pickle> unpickle(const ByteSource& source, uint64_t offset, const Limits& limits,
                                const UnpickleOptions& options = {});

}  // namespace sconce::archive

#endif  // SCONCE_ARCHIVE_PICKLE_UNPICKLER_H_
