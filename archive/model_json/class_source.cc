#include "sconce/archive/model_json/class_source.h"

#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "sconce/devices/status.h"

namespace sconce::archive::model_json {
namespace {

std::string quoted(const std::string& name) { return concat('"', absl::CEscape(name), '"'); }

std::string names_with(ir::Field::Role role, const std::vector<Member>& members) {
  std::string names;
  for (const Member& member : members) {
    if (member.field.role == role) names += concat(quoted(member.field.name), ", ");
  }
  return names;
}

}  // namespace

std::string class_name(size_t number) {
  return concat("__torch__.model_json.___torch_mangle_", number, ".Module");
}

std::string class_file(size_t number) {
  return concat("__torch__/model_json/___torch_mangle_", number, ".py");
}

std::string class_source(const std::vector<Member>& members, std::string_view functions) {
  std::string source =
      concat("class Module(Module):\n",                                                        //
             "  __parameters__ = [", names_with(ir::Field::Role::kParameter, members), "]\n",  //
             "  __buffers__ = [", names_with(ir::Field::Role::kBuffer, members), "]\n",        //
             "  __annotations__ = []\n");
  for (const auto& [field, type] : members) {
    source += concat("  __annotations__[", quoted(field.name), "] = ", type, '\n');
  }
  for (const absl::string_view part : absl::StrSplit(to_absl(functions), '\n', absl::SkipEmpty())) {
    const std::string_view line = to_std(part);
    if (line.starts_with("op_version_set ") || line.starts_with("import ")) continue;
    source += concat("  ", line, '\n');
  }
  return source;
}

void respell(std::string& source) {
  absl::StrReplaceAll({{"annotate(Tensor, None)", "annotate(Optional[Tensor], None)"},
                       {"torch._argmax(", "torch.argmax("},
                       {"torch._argmin(", "torch.argmin("},
                       {"torch.quantize_linear(", "torch.quantize_per_tensor("},
                       {"torch._pack_sequence(", "("}},  // It only made a tuple.
                      &source);
}

}  // namespace sconce::archive::model_json
