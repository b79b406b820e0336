// Every operator of the process, by name. Internal.
#ifndef SCONCE_RUNTIME_OPS_TABLE_OPERATOR_TABLE_H_
#define SCONCE_RUNTIME_OPS_TABLE_OPERATOR_TABLE_H_

#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "sconce/devices/support/mutex.h"
#include "sconce/ir/schema.h"
#include "sconce/runtime/ops/op.h"
#include "sconce/runtime/ops/table/definition_index.h"
#include "sconce/runtime/ops/table/operator.h"

namespace sconce::internal {

// Each schema that it hands out is an Operator. Schemas are parsed, and variants derived, only for
// the names that are asked for, which keeps start-up short. Safe to use from any thread.
class OperatorTable final : public ir::SchemaTable {
 public:
  static OperatorTable& instance();

  std::vector<const ir::Schema*> overloads(std::string_view name, int file_version) const override;
  const ir::ScriptedOperator* scripted(std::string_view name) const override;

  // Adds an application's operator. Programs loaded from now on see it before any built-in one.
  absl::Status add(Operator custom);

  // The built-in definitions, for documentation and tests.
  std::vector<const ops::OpDef*> definitions() const { return definitions_.in_order_of_names(); }

 private:
  using Operators = std::vector<const Operator*>;

  OperatorTable();
  const Operators& find(const std::string& name) const;
  void add_defined(const std::string& name, Operators& out) const;
  void add_derived(const std::string& name, Operators& out) const;

  const DefinitionIndex definitions_;
  const DefinitionIndex sparse_overrides_;
  const DefinitionIndex quantized_overrides_;

  mutable Mutex mutex_;
  mutable std::deque<Operator> operators_;
  mutable std::map<std::string, Operators, std::less<>> by_name_;
};

// What the application has registered as that method of `object`, or null.
const Operator* find_custom_method(const Value& object, std::string_view name);

}  // namespace sconce::internal

#endif  // SCONCE_RUNTIME_OPS_TABLE_OPERATOR_TABLE_H_
