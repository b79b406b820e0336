#include <map>
#include <set>

#include "sconce/archive/read.h"
#include "sconce/ir/containers.h"
#include "sconce/ir/passes/remap_devices.h"
#include "sconce/ir/passes/value_walk.h"
#include "sconce/runtime/interpreter/error_report.h"
#include "sconce/runtime/interpreter/method_call.h"
#include "sconce/runtime/load/module_tree.h"
#include "sconce/runtime/ops/table/operator_table.h"
#include "sconce/runtime/ops/table/read_program.h"
#include "sconce/tools/cli/dot_graph.h"
#include "sconce/tools/cli/inputs.h"
#include "sconce/tools/cli/json.h"
#include "sconce/tools/cli/model_flags.h"
#include "sconce/tools/cli/program_facts.h"
#include "sconce/tools/cli/summary.h"
#include "sconce/tools/cli/watchdog.h"

namespace sconce::cli {
namespace {

using Fields = std::vector<std::pair<Value, Value>>;

constexpr Flag kCode{"--code", "", "Print the archive's source"};
constexpr Flag kGraph{"--graph", "", "Print each function's graph"};
constexpr Flag kDot{"--dot", "", "With --graph: draw one method in Graphviz's DOT language"};
constexpr Flag kDrawingFlags[] = {kMethod,  kInputs, kDevice,  kMap,
                                  kWeights, kPlugin, kTimeout, kMaxMemory};

constexpr size_t kMostLines = 40;

absl::StatusOr<Value> tensor_rows(const Value& root) {
  std::vector<Value> rows;
  const auto note = [&rows](const Value& value, const ir::Site& site) {
    if (!value.is_tensor()) return absl::OkStatus();
    const Tensor& tensor = value.as_tensor();
    rows.push_back(
        Value::dict({{"name", site.path},
                     {"dtype", to_string(tensor.dtype())},
                     {"shape", Value::list({tensor.sizes().begin(), tensor.sizes().end()})},
                     {"device", tensor.device()}}));
    return absl::OkStatus();
  };
  SCONCE_RETURN_IF_ERROR(ir::ValueVisitor().walk(root, ir::root_site(), note));
  return Value::list(std::move(rows));
}

Value method_rows(const ir::Program& program) {
  std::vector<Value> rows;
  if (const ir::Class* top = program.code->find_class(*program.root.as_object()->type)) {
    for (const auto& [name, function] : top->methods) {
      rows.emplace_back(internal::method_signature(program.code->functions[function]));
    }
  }
  return Value::list(std::move(rows));
}

Value module_rows(const ir::Program& program) {
  std::vector<Value> rows;
  for (const auto& [path, module] : internal::module_tree(program.root)) {
    rows.push_back(
        Value::dict({{"name", path}, {"type", ir::short_name(module.as_object()->type->name)}}));
  }
  return Value::list(std::move(rows));
}

Value operator_counts(const ir::Code& code) {
  std::map<std::string, int> counts;
  for (const ir::Function& function : code.functions) {
    ir::for_each_node(function.body, [&counts](const ir::Node& node) {
      if (node.kind == ir::NodeKind::kOperator) ++counts[node.schema->name];
    });
  }
  return Value::dict({counts.begin(), counts.end()});
}

absl::Status add_program_fields(const ir::Program& program, Fields& fields) {
  SCONCE_ASSIGN_OR_RETURN(const ir::Remapped survey,
                          ir::remap_devices(program, {}, internal::OperatorTable::instance()));
  std::vector<Value> placements;
  for (const Placement& placement : survey.placements) {
    placements.push_back(Value::dict(placement_fields(placement)));
  }
  std::vector<Value> extra_files;
  for (const auto& [name, contents] : program.extra_files) extra_files.emplace_back(name);
  SCONCE_ASSIGN_OR_RETURN(const auto bytes, bytes_by_device(program));
  SCONCE_ASSIGN_OR_RETURN(const Value tensors, tensor_rows(program.root));
  fields.insert(fields.end(), {{"methods", method_rows(program)},
                               {"modules", module_rows(program)},
                               {"tensors", tensors},
                               {"bytes", Value::dict({bytes.begin(), bytes.end()})},
                               {"placements", Value::list(std::move(placements))},
                               {"operators", operator_counts(*program.code)},
                               {"missing", string_list(internal::list_unsupported(*program.code))},
                               {"extra_files", Value::list(std::move(extra_files))}});
  return absl::OkStatus();
}

void print_rows(const Value& report, std::string_view field, std::string_view heading,
                absl::FunctionRef<std::string(const Value&)> show) {
  const Value* rows = report.find(field);
  if (rows == nullptr) return;
  std::vector<std::string> lines;
  for (const Value& row : rows->items()) lines.push_back(show(row));
  for (const auto& [key, item] : rows->entries()) lines.push_back(show(Value::tuple({key, item})));
  print_section(heading, lines, kMostLines);
}

// Tensors have their own list, so they are only counted. Each device in code gets a line.
std::vector<std::string> placement_lines(const Value& placements) {
  std::map<std::string, int> counts;
  std::vector<std::string> lines;
  for (const Value& row : placements.items()) {
    const std::string what = concat(*row.find("device"), ": ", *row.find("kind"));
    const std::string_view kind = row.find("kind")->as_string();
    if (kind == "parameter" || kind == "buffer" || kind.starts_with("tensor")) {
      ++counts[what];
    } else {
      lines.push_back(concat(what, " in ", *row.find("where")));
    }
  }
  for (const auto& [what, count] : counts) lines.insert(lines.begin(), concat(what, " x ", count));
  return lines;
}

void print_report(const Value& report) {
  const int64_t version = report.find("version")->as_int();
  print_result(concat(*report.find("format"), version > 0 ? concat(", version ", version) : ""));
  const auto plain = [](const Value& row) { return to_string(row); };
  print_rows(report, "methods", "Methods", plain);
  print_rows(report, "modules", "Modules", [](const Value& row) {
    const std::string_view name = row.find("name")->as_string();
    return concat(name, name.empty() ? "" : ": ", *row.find("type"));
  });
  print_rows(report, "tensors", "Tensors", [](const Value& row) {
    return concat(*row.find("name"), ": ", *row.find("dtype"), *row.find("shape"), " on ",
                  *row.find("device"));
  });
  print_rows(report, "bytes", "Memory", [](const Value& row) {
    return concat(row.items()[0], ": ", format_bytes(row.items()[1].as_int()));
  });
  if (const Value* placements = report.find("placements")) {
    print_section("Placements", placement_lines(*placements), kMostLines);
  }
  print_rows(report, "operators", "Operators",
             [](const Value& row) { return concat(row.items()[0], " x ", row.items()[1]); });
  print_rows(report, "missing", "Not supported, and an error if reached", plain);
  print_rows(report, "extra_files", "Extra files", plain);
}

// Each listing under its name.
Fields listings(const CommandLine& line, const ir::Code& code) {
  Fields texts;
  for (const auto& [path, source] : *code.sources) {
    if (line.has(kCode)) texts.emplace_back("code/" + path, source);
  }
  for (const ir::Function& function : code.functions) {
    if (line.has(kGraph)) texts.emplace_back(function.schema.name, to_string(code, function));
  }
  return texts;
}

absl::StatusOr<std::string> draw_example(const CommandLine& line, LoadOptions options) {
  options.plans = false;
  SCONCE_ASSIGN_OR_RETURN(const Module module, load_module(line, options));
  SCONCE_ASSIGN_OR_RETURN(const std::vector<Value> calls, read_calls(line, module));
  SCONCE_ASSIGN_OR_RETURN(std::vector<Value> arguments, place_arguments(calls[0], module.device()));
  ExampleCall example;
  for (const Value& argument : arguments) example.arguments.push_back(shape_text(argument));
  const Watchdog watchdog(options);
  SCONCE_RETURN_IF_ERROR(internal::run_method(module.program(), module.object(), method_name(line),
                                              std::move(arguments), {}, &example.shapes)
                             .status());
  return dot_graph(module.program().program(), method_name(line), &example);
}

absl::StatusOr<std::string> draw(const CommandLine& line) {
  if (line.has(kJson) || line.has(kCode))
    return wrong_call("--dot goes with neither --json nor --code");
  SCONCE_ASSIGN_OR_RETURN(const LoadOptions options, load_options(line));
  if (has_inputs(line)) return draw_example(line, options);
  SCONCE_ASSIGN_OR_RETURN(const std::shared_ptr<const ByteSource> source,
                          open_file(line.operands()[0]));
  const ir::SchemaTable& schemas = internal::OperatorTable::instance();
  SCONCE_ASSIGN_OR_RETURN(const ir::Program program,
                          internal::read_program(source, file_limits(line)));
  SCONCE_ASSIGN_OR_RETURN(const ir::Remapped remapped,
                          ir::remap_devices(program, options.devices, schemas));
  return dot_graph(remapped.program, method_name(line), nullptr);
}

absl::Status inspect(const CommandLine& line) {
  if (line.has(kDot)) {
    SCONCE_ASSIGN_OR_RETURN(const std::string drawing, draw(line));
    print_result(drawing);
    return absl::OkStatus();
  }
  if (line.operands().size() > 1)
    return wrong_call("it takes one file, and inputs only with --dot");
  for (const Flag& flag : kDrawingFlags) {
    if (line.has(flag)) return wrong_call(concat(flag.name, " is only for --dot"));
  }
  SCONCE_ASSIGN_OR_RETURN(const std::shared_ptr<const ByteSource> source,
                          open_file(line.operands()[0]));
  SCONCE_ASSIGN_OR_RETURN(const archive::FormatDescription format,
                          archive::describe_format(source));
  Fields fields = {{"format", format.name}, {"version", format.version}};
  Fields texts;
  const bool wants_listings = line.has(kCode) || line.has(kGraph);
  if (format.is_program) {
    SCONCE_ASSIGN_OR_RETURN(const ir::Program program,
                            internal::read_program(source, file_limits(line)));
    SCONCE_RETURN_IF_ERROR(add_program_fields(program, fields));
    texts = listings(line, *program.code);
  } else {
    SCONCE_REQUIRE(!wants_listings, source->name(), " is a ", format.name, ", which holds no code");
    SCONCE_ASSIGN_OR_RETURN(const Value value, archive::read_value(source, file_limits(line)));
    SCONCE_ASSIGN_OR_RETURN(Value tensors, tensor_rows(value));
    fields.emplace_back("tensors", std::move(tensors));
  }
  if (line.has(kJson)) {
    if (wants_listings) fields.emplace_back("listings", Value::dict(std::move(texts)));
    return print_json(Value::dict(std::move(fields)));
  }
  for (const auto& [name, text] : texts) print_result(concat("# ", name, "\n", text));
  if (!wants_listings) print_report(Value::dict(std::move(fields)));
  return absl::OkStatus();
}

}  // namespace

Command inspect_command() {
  std::vector<Flag> flags = {kJson, kCode, kGraph, kNoChecksums, kDot};
  flags.insert(flags.end(), std::begin(kDrawingFlags), std::end(kDrawingFlags));
  return {
      "inspect",
      "FILE [INPUT...]",
      1,
      SIZE_MAX,
      "Shows what a model or checkpoint holds.",
      flags,
      R"(It reads no weights and runs nothing, so the file's devices need not be present. Only --dot takes
inputs and the flags after it: with inputs it makes one call, as `sconce run` does, and draws the
shape and device of every result. On meta that computes nothing.

Examples:
  sconce inspect model.pt
  sconce inspect model.pt --code
  sconce inspect checkpoint.pth --json
  sconce inspect model.pt --graph --dot rand:1x3x224x224 | dot -Tsvg -o model.svg)",
      inspect};
}

}  // namespace sconce::cli
