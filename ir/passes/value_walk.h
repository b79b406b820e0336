// Walks and copies graphs of values. Shared parts are met once, so cycles are no danger.
#ifndef SCONCE_IR_PASSES_VALUE_WALK_H_
#define SCONCE_IR_PASSES_VALUE_WALK_H_

#include <string>
#include <unordered_map>
#include <unordered_set>

#include "absl/functional/function_ref.h"
#include "sconce/devices/support/headroom.h"
#include "sconce/ir/program.h"
#include "sconce/ir/type.h"

namespace sconce::ir {

struct Function;

// Where a value was found.
struct Site {
  std::string path;  // "layers.0.weight", "history[2]", or for a constant its method and line.
  Field::Role role = Field::Role::kAttribute;
  bool is_constant = false;
  bool is_slot = false;  // It is itself an attribute of a module, reached through modules alone.
};

// Calls `visit` for every value, after those that it holds. A container or object that is reached
// twice is visited once; a tensor is visited at each of its sites.
class ValueVisitor {
 public:
  using Visit = absl::FunctionRef<absl::Status(const Value&, const Site&)>;

  absl::Status walk(const Value& value, const Site& site, Visit visit, int depth = 0);

 private:
  std::unordered_set<const void*> seen_;
};

// Copies containers and objects, keeping what is shared shared. Each tensor and device becomes what
// `replace` gives; a tensor is asked about at each of its sites, and the first answer holds.
class ValueRewriter {
 public:
  using Replace = absl::FunctionRef<absl::StatusOr<Value>(const Value&, const Site&)>;

  absl::StatusOr<Value> rewrite(const Value& value, const Site& site, Replace replace,
                                int depth = 0);

 private:
  std::unordered_map<const void*, Value> copies_;
  GrowthMeter growth_;
};

Site root_site();
Site constant_site(const Function& function, int line);

// Visits the module tree, then every constant and default argument of the code.
absl::Status walk_program(const Program& program, ValueVisitor::Visit visit);

// A copy of the program with those same values rewritten.
absl::StatusOr<Program> rewrite_program(const Program& program, ValueRewriter::Replace replace);

}  // namespace sconce::ir

#endif  // SCONCE_IR_PASSES_VALUE_WALK_H_
