#include "sconce/ir/printer/device_edits.h"

#include <algorithm>

#include "sconce/devices/status.h"
#include "sconce/ir/passes/remap_devices.h"
#include "sconce/ir/passes/value_walk.h"
#include "sconce/ir/printer/source_editor.h"
#include "sconce/ir/printer/source_text.h"
#include "sconce/ir/script/expression_lowering.h"

namespace sconce::ir {
namespace {

using Kind = Placement::Kind;

std::string name_literal(Device device) { return string_literal(to_string(device)); }
std::string device_literal(Device device) {
  return concat("torch.device(", name_literal(device), ')');
}

bool is_literal(const Expression& expression) {
  return expression.kind == Expression::Kind::kLiteral;
}

bool is_call_of(const Expression& expression, std::string_view callee) {
  return expression.kind == Expression::Kind::kCall &&
         dotted_name(expression.children[0]) == callee;
}

bool is_none(const Expression& expression) {
  if (is_call_of(expression, "annotate")) return is_none(expression.children.back());
  return is_literal(expression) && expression.literal.is_none();
}

// The device that a call of torch.device spells out, if it does.
std::optional<Device> spelled_device(absl::Span<const Expression> arguments) {
  if (!std::all_of(arguments.begin(), arguments.end(), is_literal)) return std::nullopt;
  absl::StatusOr<Device> device = Device::parse(arguments[0].literal.as_string());
  if (device.ok() && arguments.size() == 2)
    device = device->with_index(arguments[1].literal.as_int());
  return device.ok() ? std::optional(*device) : std::nullopt;
}

// As remap_devices words it, since a callback's recorded answers are found by that.
std::string where(const CallSite& site) {
  if (site.part == CallSite::Part::kDefault) {
    return concat("the default of ", site.statement.name, " in ", short_name(site.owner, 2));
  }
  if (site.part == CallSite::Part::kClassConstant) {
    return concat(short_name(site.owner), '.', site.statement.target->name);
  }
  return constant_site({.schema = {site.owner}, .file = site.file}, site.statement.line).path;
}

// The test for a name that a map's source matches. "cuda" means the first one.
std::string match_test(Device source) {
  const std::string is_bare = concat("torch.eq(name, ", string_literal(source.type()), ')');
  std::string is_indexed =
      source.has_index()
          ? concat("torch.eq(name, ", name_literal(source), ')')
          : concat("torch.startswith(name, ", string_literal(concat(source.type(), ':')), ')');
  if (source.index() > 0) return is_indexed;
  return concat("torch.__or__(", is_bare, ", ", is_indexed, ')');
}

// It maps names and not devices, because PyTorch cannot even parse one whose backend it lacks.
std::string name_mapping(const DeviceRequest& request) {
  std::string text = concat("(name: str) -> str:\n  placed = ",
                            request.device ? name_literal(*request.device) : "name", '\n');
  for (size_t i = request.map.size(); i-- > 0;) {  // Backwards, so that the first rule wins.
    const auto& [source, target] = request.map[i];
    text += concat("  if ", match_test(source), ":\n    placed = ", name_literal(target),
                   "\n  else:\n    pass\n");
  }
  return text + "  return placed\n";
}

std::string defaulting_to(Device device) {
  return concat("(device: Optional[Device]) -> Device:\n  if torch.__is__(device, None):\n",
                "    placed = ", device_literal(device),
                "\n  else:\n    placed = unchecked_cast(Device, device)\n  return placed\n");
}

bool takes_positional(const Schema& schema, size_t count) {
  size_t least = 0;
  size_t most = 0;
  for (const Parameter& parameter : schema.parameters) {
    if (parameter.is_keyword_only) continue;
    ++most;
    if (!parameter.default_value) least = most;
  }
  return count >= least && count <= most;
}

class DeviceEdits {
 public:
  DeviceEdits(SourceEditor& editor, const DeviceRequest& request, const SchemaTable& schemas,
              int file_version)
      : editor_(editor), request_(request), schemas_(schemas), file_version_(file_version) {}

  void edit(const CallSite& site) {
    const size_t count = site.positional().size();
    if (site.callee == "torch.device" && (count == 1 || count == 2)) {
      if (!site.is_only_compared) edit_device(site);
    } else if ((site.callee == "torch.cuda" || site.callee == "torch.cpu") && count == 1) {
      const Device named = site.callee == "torch.cpu" ? Device::cpu() : cuda_;
      const Device target = place(Kind::kMove, site, named);
      if (target != named)
        editor_.replace(site, concat("torch.to(_0, ", device_literal(target), ')'));
    } else if (site.callee == "torch.pin_memory" && count == 1) {
      if (leaves_cuda()) editor_.replace(site, "_0");
    } else {
      const Expression* pins = site.keyword("pin_memory");
      if (pins != nullptr && pins->literal.as_bool() && leaves_cuda()) {
        editor_.set_keyword(site, "pin_memory", "False");
      }
      if (is_factory(site)) edit_factory(site);
    }
  }

 private:
  Device place(Kind kind, const CallSite& site, Device device) const {
    return decide(request_, {kind, where(site), device});
  }

  // PyTorch refuses to pin memory where there is no accelerator.
  bool leaves_cuda() const { return decide(request_, {Kind::kMove, "", cuda_}).is_cpu(); }

  void edit_device(const CallSite& site) {
    if (const std::optional<Device> device = spelled_device(site.positional())) {
      const bool is_code = site.part == CallSite::Part::kBody;
      const Device target = place(is_code ? Kind::kLiteral : Kind::kDeviceValue, site, *device);
      if (target != *device) editor_.replace(site, device_literal(target));
    } else if (request_.device || !request_.map.empty()) {
      const char* name = site.positional().size() == 1 ? "_0" : "torch.format(\"{}:{}\", _0, _1)";
      const std::string mapping = editor_.add_function("place_device", name_mapping(request_));
      editor_.replace(site, concat("torch.device(", mapping, '(', name, "))"));
    }
  }

  // Without types, the number of arguments tells torch.normal's factory from its other overloads.
  bool is_factory(const CallSite& site) const {
    const std::string name = operator_name(site.callee);
    if (name.empty() || site.keyword("out") != nullptr) return false;
    for (const Schema* schema : schemas_.overloads(name, file_version_)) {
      const int position = factory_device_parameter(*schema);
      if (position >= 0 && schema->parameters[position].is_keyword_only &&
          takes_positional(*schema, site.positional().size())) {
        return true;
      }
    }
    return false;
  }

  void edit_factory(const CallSite& site) {
    const Device target = place(Kind::kFactory, site, Device::cpu());
    if (target == Device::cpu()) return;
    const Expression* given = site.keyword("device");
    if (given == nullptr || is_none(*given)) {
      editor_.set_keyword(site, "device", device_literal(target));
    } else if (!is_call_of(*given, "torch.device") && !is_call_of(*given, "ops.prim.device")) {
      const std::string function = editor_.add_function("or_default", defaulting_to(target));
      editor_.set_keyword(site, "device", function + "(_0)");
    }
  }

  SourceEditor& editor_;
  const DeviceRequest& request_;
  const SchemaTable& schemas_;
  const int file_version_;
  const Device cuda_ = *Device::parse("cuda");
};

}  // namespace

absl::Status remap_source(Sources& sources, const DeviceRequest& request,
                          const SchemaTable& schemas, int file_version) {
  SourceEditor editor(sources);
  DeviceEdits edits(editor, request, schemas, file_version);
  return editor.edit_calls([&edits](const CallSite& site) { edits.edit(site); });
}

}  // namespace sconce::ir
