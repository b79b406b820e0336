#include "sconce/tools/embed/selection.h"

#include <climits>
#include <string>

#include "sconce/archive/read.h"
#include "sconce/ir/containers.h"
#include "sconce/ir/graph.h"
#include "sconce/ir/passes/remap_devices.h"
#include "sconce/ir/passes/value_walk.h"
#include "sconce/runtime/ops/table/all_tables.h"
#include "sconce/runtime/ops/table/operator_table.h"

namespace sconce::embed {
namespace {

using internal::Operator;
using internal::OperatorTable;

// Notes the names that a program is written with, since an alias leaves no trace in its graph.
class NameLog final : public ir::SchemaTable {
 public:
  std::vector<const ir::Schema*> overloads(std::string_view name, int version) const override {
    names.emplace(name);
    return OperatorTable::instance().overloads(name, version);
  }

  const ir::ScriptedOperator* scripted(std::string_view name) const override {
    const ir::ScriptedOperator* found = OperatorTable::instance().scripted(name);
    has_scripted |= found != nullptr;
    return found;
  }

  mutable std::set<std::string> names;
  mutable bool has_scripted = false;
};

void add_overload(Selection& selection, const ir::Schema& schema) {
  const auto* op = static_cast<const Operator*>(&schema);
  while (op->base != nullptr) op = op->base;
  for (const Table& table : all_tables()) {
    for (const ops::OpDef& definition : table.definitions) {
      if (definition.invoke == op->function && internal::name_of(definition) == op->name) {
        selection.tables.insert(&table);
      }
    }
  }
  selection.has_gradients |= op->name == "aten::grad" || op->name == "aten::backward" ||
                             op->name == "aten::requires_grad_";
}

void add_aliases(Selection& selection, std::string_view name) {
  for (const Table& table : all_tables()) {
    for (const ops::OpDef& definition : table.definitions) {
      const std::string_view alias = internal::name_of(definition);
      if (definition.alias_of == nullptr || !name.starts_with(alias)) continue;
      const std::string_view suffix = name.substr(alias.size());
      if (!suffix.empty() && suffix != "_" && suffix != "_copy") continue;
      selection.tables.insert(&table);
      add_aliases(selection, definition.alias_of);
    }
  }
}

void add_code(Selection& selection, const ir::Program& program) {
  for (const ir::Function& function : program.code->functions) {
    ir::for_each_node(function.body, [&](const ir::Node& node) {
      if (node.kind == ir::NodeKind::kOperator) add_overload(selection, *node.schema);
    });
  }
}

}  // namespace

const std::vector<Table>& all_tables() {
  using enum Primitive;
#define SCONCE_DESCRIBE(table, ...) {#table, ops::table(), {__VA_ARGS__}},
  static const auto* const tables = new std::vector<Table>{SCONCE_OPERATOR_TABLES(SCONCE_DESCRIBE)};
#undef SCONCE_DESCRIBE
  return *tables;
}

absl::Status Selection::add_archive(std::string_view path) {
  const NameLog log;
  SCONCE_ASSIGN_OR_RETURN(const std::shared_ptr<const ByteSource> source, open_file(path));
  SCONCE_ASSIGN_OR_RETURN(const ir::Program program,
                          archive::read_program(source, log, {}, archive::all_readers()));
  SCONCE_ASSIGN_OR_RETURN(const ir::Remapped moved,
                          ir::remap_devices(program, {.device = Device::cpu()}, log));
  add_code(*this, program);
  add_code(*this, moved.program);
  for (const std::string& name : log.names) add_aliases(*this, name);
  has_model_json |= program.format.find("model.json") != std::string::npos;
  has_exported |= program.format.find("torch.export") != std::string::npos;
  has_flatbuffer |= program.format.find("flatbuffer") != std::string::npos;
  has_scripted |= log.has_scripted;
  return ir::walk_program(program, [this](const Value& value, const ir::Site&) {
    if (!value.is_tensor()) return absl::OkStatus();
    const Tensor& tensor = value.as_tensor();
    has_sparse |= tensor.is_sparse();
    has_quantized |= is_quantized(tensor.dtype());
    has_halves |= tensor.dtype() == DType::kFloat16 || tensor.dtype() == DType::kBFloat16;
    // Traces keep Python's numbers in float64.
    has_doubles |= tensor.dtype() == DType::kFloat64 && tensor.dim() > 0;
    return absl::OkStatus();
  });
}

absl::Status Selection::add_operator(std::string_view name) {
  const std::vector<const ir::Schema*> overloads = OperatorTable::instance().overloads(name, 0);
  SCONCE_REQUIRE(!overloads.empty() || OperatorTable::instance().scripted(name) == nullptr, name,
                 " is made of other operators. List an archive that calls it instead");
  if (overloads.empty()) {
    return not_found("there is no operator named ", name, ". They are listed in docs/operators.md");
  }
  for (const ir::Schema* schema : overloads) add_overload(*this, *schema);
  add_aliases(*this, name);
  return absl::OkStatus();
}

void Selection::complete() {
  using enum Primitive;
  for (const Table* table : tables) {
    primitives.insert(table->primitives.begin(), table->primitives.end());
    has_sparse |= table->function.starts_with("sparse::");
    has_quantized |= table->function.starts_with("quantize");
  }
  if (has_sparse) primitives.insert({SCONCE_SPARSE_PRIMITIVES});
  if (has_quantized) primitives.insert({SCONCE_QUANTIZED_PRIMITIVES});
  if (has_gradients) {
    primitives.insert({kSequence, kReduce, kScan, kGather, kScatter, kMatmul, kSoftmax});
  }
  // A plan may find attention where the model spells it out.
  if (has_plans && primitives.contains(kMatmul) && primitives.contains(kSoftmax)) {
    primitives.insert(kAttention);
  }
}

}  // namespace sconce::embed
