#include "sconce/archive/exported/reader.h"

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "sconce/archive/bytes.h"
#include "sconce/archive/exported/fields.h"
#include "sconce/archive/exported/graph_writer.h"
#include "sconce/archive/exported/input_checks.h"
#include "sconce/archive/exported/module_tree.h"
#include "sconce/archive/exported/weights.h"
#include "sconce/ir/graph.h"
#include "sconce/ir/script/compiler.h"

namespace sconce::archive {

namespace exported {
namespace {

using Role = ir::Field::Role;

constexpr std::string_view kOldProgramRecord = "serialized_exported_program.json";

// The name of the package's program, or "" in the layout that has none.
absl::StatusOr<std::string> choose_model(const ZipReader& zip) {
  constexpr std::string_view kFolder = "models/", kSuffix = ".json";
  if (zip.find(kOldProgramRecord) != nullptr) return "";
  if (zip.find("models/model.json") != nullptr) return "model";
  std::vector<std::string> names;
  bool is_compiled = false;
  for (const Record& record : zip.records()) {
    is_compiled |= record.name.starts_with("data/aotinductor/");
    if (!record.name.starts_with(kFolder) || !record.name.ends_with(kSuffix)) continue;
    names.push_back(
        record.name.substr(kFolder.size(), record.name.size() - kFolder.size() - kSuffix.size()));
  }
  if (names.size() == 1 && !names[0].empty()) return names[0];
  if (names.empty() && !is_compiled)
    return data_loss("this .pt2 file holds no program, as after a save that failed. Save it again");
  constexpr std::string_view kCure = "Save the exported program itself, with torch.export.save";
  if (names.empty())
    return invalid_argument("this is an AOTInductor package, which holds machine code. ", kCure);
  return invalid_argument("this package holds several programs: ", printable(join(names, ", ")),
                          ". ", kCure);
}

// PyTorch raises the major version with each change that an older reader would misread.
absl::Status check_version(const Value& version) {
  constexpr int kOldest = 5, kNewest = 8;
  const int64_t major = version.is_int() ? version.as_int() : member(version, "major").as_int();
  if (major >= kOldest && major <= kNewest) return absl::OkStatus();
  return unimplemented(
      "the program has the schema version ", major, '.', member(version, "minor").as_int(),
      ", but this Sconce knows only ", kOldest, " to ", kNewest, ". ",
      major > kNewest ? "Update Sconce" : "Export it again with PyTorch 2.3 or later");
}

void list_leaves(const Nesting& nesting, std::vector<const Nesting*>& leaves) {
  if (nesting.kind == Nesting::Kind::kLeaf) leaves.push_back(&nesting);
  for (const Nesting& child : nesting.children) list_leaves(child, leaves);
}

class Translator {
 public:
  Translator(const Value& json, const Weights& weights, const ir::SchemaTable& schemas,
             const Limits& limits)
      : json_(json),
        module_(member(json, "graph_module")),
        weights_(weights),
        schemas_(schemas),
        limits_(limits),
        code_(limits.max_metadata_bytes),
        graph_(member(module_, "graph"), schemas, code_) {}

  absl::Status translate(ir::Program& program) {
    const absl::Span<const Value> calls = member(module_, "module_call_graph").items();
    if (calls.empty()) return damaged("it has no signature");
    const Value& signature = member(calls[0], "signature");
    const Value& named_tuples = member(module_, "treespec_namedtuple_fields");
    SCONCE_ASSIGN_OR_RETURN(Nesting inputs, Nesting::parse(member(signature, "in_spec").as_string(),
                                                           named_tuples, limits_));
    SCONCE_ASSIGN_OR_RETURN(
        Nesting outputs,
        Nesting::parse(member(signature, "out_spec").as_string(), named_tuples, limits_));
    SCONCE_ASSIGN_OR_RETURN(const std::string parameters,
                            write_inputs(inputs, member(signature, "forward_arg_names").items()));
    graph_.write_nodes();
    code_.set_origin("");
    code_.fail(outputs.fill(write_outputs()));
    SCONCE_RETURN_IF_ERROR(code_.status());
    std::string tuple_classes;
    const Typed result = outputs.packed(tuple_classes);
    code_.line("return ", result.code);
    SCONCE_RETURN_IF_ERROR(code_.status());
    return compile(concat(check_functions(), tuple_classes, modules_.declarations(),
                          "  def forward(self: ", kCodePrefix, "ExportedProgram", parameters,
                          ") -> ", result.type, ":\n"),
                   program);
  }

 private:
  void add_weight(std::string_view input, std::string_view path, Role role) {
    const auto found = weights_.find(path);
    if (found == weights_.end() || !found->second.defined())
      return code_.fail(damaged(concat("the tensor ", printable(path), " is missing")));
    graph_.bind(input, weight_variables_[path] = modules_.add(path, role, found->second, code_));
  }

  // Binds the graph's inputs, and returns those that the caller gives.
  std::vector<Value> bind_weights() {
    const absl::Span<const Value> inputs = member(module_, "graph", "inputs").items();
    const absl::Span<const Value> specs = member(module_, "signature", "input_specs").items();
    if (inputs.size() != specs.size()) code_.fail(damaged("its signature does not fit its graph"));
    std::vector<Value> given;
    for (size_t i = 0; i < inputs.size() && code_.status().ok(); ++i) {
      const auto [kind, spec] = Choice(specs[i]);
      const std::string_view path = member(spec, concat(kind, "_name")).as_string();
      if (kind == "user_input" || kind == "constant_input") {
        given.push_back(inputs[i]);
      } else if (kind == "parameter" || kind == "buffer" || kind == "tensor_constant") {
        // What no state_dict holds is a plain attribute.
        const bool is_buffer = kind == "buffer" && member(spec, "persistent").as_bool();
        add_weight(variable_in(inputs[i]), path,
                   kind == "parameter" ? Role::kParameter
                   : is_buffer         ? Role::kBuffer
                                       : Role::kAttribute);
      } else if (kind != "token") {
        code_.fail(unimplemented("the program has an input of the kind '", printable(kind),
                                 "'. Export it with only tensors as its state"));
      }
    }
    return given;
  }

  // `inputs` is (positional, keywords). Each of both becomes a parameter, in that order.
  absl::StatusOr<std::string> write_inputs(Nesting& inputs, absl::Span<const Value> names) {
    if (inputs.children.size() != 2) return damaged("it does not say how its inputs nest");
    std::vector<std::pair<std::string, Nesting*>> arguments;
    for (Nesting& group : inputs.children) {
      for (size_t i = 0; i < group.children.size(); ++i) {
        const Value& name = i < group.keys.size()             ? group.keys[i]
                            : arguments.size() < names.size() ? names[arguments.size()]
                                                              : Value();
        arguments.emplace_back(
            name.is_string() ? std::string(name.as_string()) : concat("arg", arguments.size()),
            &group.children[i]);
      }
    }
    std::vector<std::string> parameters;
    parameters.reserve(arguments.size());
    for (const auto& [name, nesting] : arguments) parameters.push_back(code_.new_parameter(name));

    const std::vector<Value> given = bind_weights();
    std::vector<Typed> values;
    for (const Value& input : given) {
      values.push_back(
          {code_.new_variable(variable_in(input)), std::string(type_of_argument(input))});
      if (values.back().type.empty())
        code_.fail(unimplemented(
            "the program takes an object. Export it with tensors and numbers as its inputs"));
      graph_.bind(variable_in(input), values.back().code);
    }
    SCONCE_RETURN_IF_ERROR(code_.status());
    SCONCE_RETURN_IF_ERROR(inputs.fill(values));
    std::string text;
    std::map<std::string, const Nesting*, std::less<>> by_name;
    for (size_t i = 0; i < arguments.size(); ++i) {
      const auto& [name, nesting] = arguments[i];
      nesting->write_unpacking(parameters[i], name, code_);
      text += concat(", ", parameters[i], ": ", nesting->value.type);
      by_name[name] = nesting;
    }

    InputChecks checks(json_, code_);
    std::vector<const Nesting*> leaves;
    list_leaves(inputs, leaves);
    for (size_t i = 0; i < leaves.size(); ++i) checks.check_leaf(*leaves[i], given[i]);
    for (const Value& guard : member(json_, "guards_code").items())
      checks.check_guard(guard.as_string(), by_name);
    return text;
  }

  // In a functional program, whatever changes is an output, to be copied back. Returns the others.
  std::vector<Typed> write_outputs() {
    const absl::Span<const Value> outputs = member(module_, "graph", "outputs").items();
    const absl::Span<const Value> specs = member(module_, "signature", "output_specs").items();
    if (outputs.size() != specs.size()) code_.fail(damaged("its signature does not fit its graph"));
    std::vector<Typed> results;
    for (size_t i = 0; i < outputs.size() && code_.status().ok(); ++i) {
      auto [kind, spec] = Choice(specs[i]);
      constexpr std::string_view kMutation = "_mutation";
      if (kind == "token") continue;
      if (!kind.ends_with(kMutation)) {
        results.push_back(
            {graph_.expression(outputs[i]), std::string(type_of_argument(outputs[i]))});
        if (results.back().type.empty())
          code_.fail(unimplemented(
              "the program returns an object. Export it with tensors and numbers as its results"));
        continue;
      }
      kind.remove_suffix(kMutation.size());
      const std::string_view name = member(spec, concat(kind, "_name")).as_string();
      const bool is_weight = kind != "user_input" && weight_variables_.contains(name);
      code_.line("torch.copy_(torch.detach(",
                 is_weight ? weight_variables_[name] : graph_.variable(name), "), ",
                 graph_.expression(outputs[i]), ')');
    }
    return results;
  }

  // `head` is all that comes before the body of `forward`.
  absl::Status compile(const std::string& head, ir::Program& program) {
    ir::Compiler compiler({{std::string(kCodeFile), head + code_.text()}}, schemas_,
                          program.version, limits_.max_code_size);
    SCONCE_ASSIGN_OR_RETURN(program.root, modules_.instantiate(compiler));
    SCONCE_ASSIGN_OR_RETURN(const std::shared_ptr<ir::Code> code, compiler.compile({}));
    const auto first_line = static_cast<int>(std::ranges::count(head, '\n') + 1);
    code->origin_of = [first_line, origins = std::make_shared<std::map<int, std::string>>(
                                       code_.origins())](const std::string&, int line) {
      const auto next = origins->upper_bound(line - first_line);
      return next == origins->begin() ? "" : std::prev(next)->second;
    };
    program.code = code;
    return absl::OkStatus();
  }

  const Value& json_;
  const Value& module_;
  const Weights& weights_;
  const ir::SchemaTable& schemas_;
  const Limits& limits_;
  CodeWriter code_;
  GraphWriter graph_;
  ModuleTree modules_;
  std::map<std::string_view, std::string> weight_variables_;
};

}  // namespace
}  // namespace exported

absl::Status read_exported(ZipReader& zip, const ir::SchemaTable& schemas, const Limits& limits,
                           ir::Program& program) {
  SCONCE_ASSIGN_OR_RETURN(const std::string model, exported::choose_model(zip));
  const std::string record =
      model.empty() ? std::string(exported::kOldProgramRecord) : concat("models/", model, ".json");
  SCONCE_ASSIGN_OR_RETURN(const Value json, exported::read_json_record(zip, record, limits));
  SCONCE_RETURN_IF_ERROR(exported::check_version(member(json, "schema_version")));
  SCONCE_ASSIGN_OR_RETURN(const exported::Weights weights,
                          exported::read_weights(zip, model, limits));
  SCONCE_ASSIGN_OR_RETURN(program.extra_files,
                          zip.read_folder(model.empty() ? "extra_files/" : "extra/"));
  return exported::Translator(json, weights, schemas, limits).translate(program);
}

}  // namespace sconce::archive
