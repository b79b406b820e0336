// Turns the source text of an archive into types and graphs.
#ifndef SCONCE_IR_SCRIPT_COMPILER_H_
#define SCONCE_IR_SCRIPT_COMPILER_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "sconce/ir/program.h"
#include "sconce/ir/schema.h"

namespace sconce::ir {

class Definitions;

// A reader asks for types while it unpickles, and then compiles. Files are parsed when first
// needed.
class Compiler {
 public:
  // `sources` is keyed by path under code/, such as "__torch__/torch/nn/modules/linear.py".
  // `schemas` must outlive the compiler. `max_size` is that of archive::Limits::max_code_size.
  Compiler(std::map<std::string, std::string> sources, const SchemaTable& schemas, int file_version,
           uint64_t max_size);
  ~Compiler();

  // A type expression: "Dict[str, int]", or a qualified name such as "__torch__.Net". A name under
  // "__torch__.torch.classes." gives a builtin_class.
  absl::StatusOr<TypePtr> parse_type(std::string_view text);

  // The type of the argument of the class's __setstate__, or null if its state is its attributes.
  absl::StatusOr<TypePtr> state_type(const Type& class_type);

  absl::StatusOr<Value> enum_member(const Type& enum_type, const Value& value);

  // The values of CONSTANTS. Working out a class of PyTorch 1.1 to 1.3 may need them.
  void set_constants(std::vector<Value> constants);

  // Compiles every method of every class that has been named, and whatever those use.
  absl::StatusOr<std::shared_ptr<Code>> compile(std::vector<Value> constants);

 private:
  std::unique_ptr<Definitions> definitions_;
  std::map<std::string, TypePtr, std::less<>> parsed_types_;
};

}  // namespace sconce::ir

#endif  // SCONCE_IR_SCRIPT_COMPILER_H_
