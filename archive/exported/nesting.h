// How a program's flat inputs and outputs nest in tuples, lists and dicts.
#ifndef SCONCE_ARCHIVE_EXPORTED_NESTING_H_
#define SCONCE_ARCHIVE_EXPORTED_NESTING_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "sconce/archive/exported/code_writer.h"
#include "sconce/archive/limits.h"
#include "sconce/ir/value.h"

namespace sconce::archive::exported {

// A value in the written code.
struct Typed {
  std::string code;
  std::string type;
};

struct Nesting {
  enum class Kind : uint8_t { kLeaf, kTuple, kList, kDict };

  // From an `in_spec` or `out_spec`. A class that the model registered, such as a dataclass,
  // becomes a dict if its parts have names, and else a tuple.
  static absl::StatusOr<Nesting> parse(std::string_view spec, const Value& named_tuples,
                                       const Limits& limits);

  // Gives the leaves their values, in order. Fails unless there are as many.
  absl::Status fill(const std::vector<Typed>& leaves);

  // By key, field name or position. Null if there is none.
  const Nesting* child(const Value& key) const;

  // Assigns each leaf from `whole`, an argument that errors call `label`.
  void write_unpacking(const std::string& whole, const std::string& label, CodeWriter& code);

  // The expression for a result. It may need more classes, which go to `declarations`.
  Typed packed(std::string& declarations) const;

  Kind kind = Kind::kLeaf;
  std::vector<Nesting> children;
  std::vector<Value> keys;  // Of a dict or a named tuple.
  Value positions;          // A dict from each of those.
  Typed value;              // As an argument. Only a leaf has code.
  std::string name;         // Of a leaf, for errors.
};

}  // namespace sconce::archive::exported

#endif  // SCONCE_ARCHIVE_EXPORTED_NESTING_H_
