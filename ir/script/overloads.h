// Picks an overload from the static types of a call's arguments, as PyTorch does.
#ifndef SCONCE_IR_SCRIPT_OVERLOADS_H_
#define SCONCE_IR_SCRIPT_OVERLOADS_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "sconce/ir/graph.h"

namespace sconce::ir {

struct Argument {
  ValueId value;
  TypePtr type;
  std::string_view keyword;
  bool is_literal = false;  // Written in the call itself, so nothing else refers to it.
  bool is_empty_list = false;
};

enum class Conversion : uint8_t {
  kNone,
  kTupleToList,
  kRepeat,  // One number for a list of fixed size.
  // The rest are tried only if no overload matches without them.
  kGather,  // This argument and the positional ones after it, as a list.
  kToInt,
  kToFloat,
  kToComplex,
  kToNumber,
  kToDevice,
};

struct Match {
  struct Source {
    int argument = -1;  // -1 for the parameter's default.
    Conversion conversion = Conversion::kNone;
  };

  const Schema* schema;
  std::vector<Source> sources;  // By parameter, then one for each argument that "..." takes.
  std::vector<TypePtr> results;
};

// The first overload that needs no conversion, else the first of those that need the fewest.
// Positional arguments come before keywords.
std::optional<Match> match_overload(absl::Span<const Schema* const> overloads,
                                    absl::Span<const Argument> arguments);

// Whether the type is, or is an optional, list whose elements are fully known; and then which.
const Type* concrete_list(const Type& type);

}  // namespace sconce::ir

#endif  // SCONCE_IR_SCRIPT_OVERLOADS_H_
