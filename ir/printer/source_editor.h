// Rewrites the calls in an archive's source.
#ifndef SCONCE_IR_PRINTER_SOURCE_EDITOR_H_
#define SCONCE_IR_PRINTER_SOURCE_EDITOR_H_

#include <deque>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "sconce/ir/graph.h"
#include "sconce/ir/script/syntax.h"

namespace sconce::ir {

struct CallSite {
  Expression& call;
  std::string callee;  // "torch.add"

  // The function or class that the call is in, by its qualified name.
  const std::string& owner;
  const std::string& file;
  const Statement& statement;  // For a default, the parameter.
  enum class Part : uint8_t { kBody, kDefault, kClassConstant } part;

  // Whether torch.eq and torch.ne are all that use the result.
  bool is_only_compared;

  // The arguments that have no keyword.
  absl::Span<const Expression> positional() const;
  const Expression* keyword(std::string_view name) const;  // Its value, or null.
};

class SourceEditor {
 public:
  explicit SourceEditor(Sources& sources) : sources_(sources) {}

  // Visits each call, after its arguments. Files in which nothing is replaced keep their bytes, and
  // so do those that do not parse: no class of the program is in one.
  absl::Status edit_calls(absl::FunctionRef<void(const CallSite&)> visit);

  // The same for the condition of each `if`.
  absl::Status edit_conditions(absl::FunctionRef<void(Expression&)> visit);

  // In `pattern`, `_0` to `_9` stand for the call's arguments, and `_all` for all of them.
  void replace(const CallSite& site, std::string pattern);

  // In `pattern`, `_0` stands for the expression as it was.
  void wrap(Expression& expression, std::string pattern);

  // Gives the call this keyword argument. In `pattern`, `_0` stands for the value that it had.
  void set_keyword(const CallSite& site, std::string_view name, std::string pattern);

  // Adds a function to the archive, unless the same is there, and returns its qualified name.
  // `definition` is what follows "def NAME".
  std::string add_function(std::string_view name, std::string_view definition);

 private:
  using FileEdit = absl::FunctionRef<void(const std::string& file, std::vector<Statement>&)>;

  absl::Status edit_files(FileEdit edit);
  Expression expand(std::string pattern, absl::Span<const Expression> arguments);

  Sources& sources_;
  std::string added_;                 // Functions, until every file has been visited.
  std::deque<std::string> patterns_;  // Their syntax trees view them.
  bool has_changed_ = false;
  absl::Status status_;
};

}  // namespace sconce::ir

#endif  // SCONCE_IR_PRINTER_SOURCE_EDITOR_H_
