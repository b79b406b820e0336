#include "sconce/runtime/interpreter/error_report.h"

#include <set>

#include "sconce/devices/status.h"
#include "sconce/ir/passes/value_walk.h"
#include "sconce/runtime/ops/table/parts.h"

namespace sconce::internal {
namespace {

constexpr size_t kLongestTrace = 8000;
constexpr size_t kLongestLine = 160;

std::string path_of(const ir::Program& program, const ir::Object* object) {
  std::string path;
  const auto note = [&](const Value& value, const ir::Site& site) {
    if (value.as_object() == object) path = site.path;
    return absl::OkStatus();
  };
  if (object != nullptr) ir::ValueVisitor().walk(program.root, ir::root_site(), note).IgnoreError();
  return path;
}

std::string_view cure_for(std::string_view what) {
  if (what == "prim::ConstantMKLDNNTensor") {
    return "The file was saved after optimize_for_inference, which leaves these weights out, so "
           "PyTorch cannot load it either. Save the model before that step";
  }
  if (what.starts_with("the C++ method "))
    return "Supply it with register_method or torch::class_, or export the model without it";
  return "Supply it with register_operator, or export the model without it";
}

}  // namespace

absl::Status add_trace_entry(const absl::Status& status, const ir::Program& program,
                             const ir::Function& function, int line, const ir::Object* self) {
  if (status.ok() || status.message().size() > kLongestTrace) return status;
  const std::string path = path_of(program, self);
  const std::string_view source = program.code->source_line(function, line);
  const std::string origin = program.code->origin_of && !function.is_operator()
                                 ? program.code->origin_of(function.file, line)
                                 : "";
  return annotate(
      status, "",
      concat("\n  in ", ir::short_name(function.schema.name, 2), path.empty() ? "" : " of ", path,
             ", ", program.code->location(function, line), "\n    ", source.substr(0, kLongestLine),
             source.size() > kLongestLine ? "..." : "", origin.empty() ? "" : "\n    from ",
             origin));
}

std::vector<std::string> list_unsupported(const ir::Code& code) {
  std::vector<std::string> lines;
  std::set<std::string_view> listed;
  for (const ir::Unsupported& entry : code.unsupported) {
    if (!listed.insert(entry.what).second) continue;
    lines.push_back(
        concat(entry.what, " at ", code.location(code.functions[entry.function], entry.line)));
  }
  return lines;
}

absl::Status unsupported_error(const ir::Code& code, std::string_view what) {
  if (linked_parts().is_selective) {
    return unimplemented(
        "this build leaves out ", what,
        ". Add the model to the archives of its sconce_embedded_binary. Everything "
        "that this model uses and the build lacks:\n    ",
        join(list_unsupported(code), "\n    "));
  }
  return unimplemented("Sconce does not support ", what, ". ", cure_for(what),
                       ". Everything that this model uses and Sconce lacks:\n    ",
                       join(list_unsupported(code), "\n    "));
}

}  // namespace sconce::internal
