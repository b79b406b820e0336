// The signatures of operators and functions. Internal.
#ifndef SCONCE_IR_SCHEMA_H_
#define SCONCE_IR_SCHEMA_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sconce/ir/type.h"
#include "sconce/ir/value.h"

namespace sconce::ir {

struct Parameter {
  std::string name;
  TypePtr type;
  std::optional<Value> default_value;
  bool is_keyword_only = false;
  bool is_aliased = false;  // Tensor(a): a result may share it.
  bool is_written = false;  // Tensor(a!)
  bool is_operand = false;  // A tensor or a number; a call needs a tensor among its arguments.
  int list_size = 0;        // int[2]: one number stands for that many.
};

struct Schema {
  std::string name;      // "aten::add"
  std::string overload;  // "Tensor"
  std::vector<Parameter> parameters;
  std::vector<Parameter> results;
  bool is_variadic = false;  // It ends in "...", which takes any further arguments.
};

// Parses PyTorch's schema language:
//   aten::sum.dim(Tensor self, int[1]? dim, bool keepdim=False, *, ScalarType? dtype=None) ->
//   Tensor
// Lower-case names such as `t`, `k` and `v` that are no type are type variables. Two types are
// Sconce's own: `Operand` is a Tensor or a Scalar, and `Enum` is any enum.
absl::StatusOr<Schema> parse_schema(std::string_view text);

// "name(x: Tensor, n: int = 2) -> Tensor", leaving out the first `skipped` parameters.
std::string signature(const Schema& schema, size_t skipped = 0);

// An operator that is written in TorchScript, and compiled into each program that calls it.
struct ScriptedOperator {
  std::string_view definition;  // "def name(...) -> ...:", and its body.
  bool is_in_pytorch;           // In one that is built for the CPU alone, with no other package.
};

// The operators that a program may call.
class SchemaTable {
 public:
  virtual ~SchemaTable() = default;

  // The overloads of `name` for code in a file of that version, in the order to try them. They
  // live as long as the process.
  virtual std::vector<const Schema*> overloads(std::string_view name, int file_version) const = 0;

  // Null if there is none. It serves where `name` has no overloads, and lives as long as they
  // would.
  virtual const ScriptedOperator* scripted(std::string_view name) const { return nullptr; }
};

}  // namespace sconce::ir

#endif  // SCONCE_IR_SCHEMA_H_
