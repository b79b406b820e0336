#include "sconce/ir/passes/remap_devices.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_map>

#include "sconce/devices/status.h"
#include "sconce/devices/tensors/tensor_encoding.h"
#include "sconce/ir/graph.h"
#include "sconce/ir/passes/value_walk.h"

namespace sconce {

std::string to_string(Placement::Kind kind) {
  constexpr const char* kNames[] = {
      "parameter",      "buffer", "tensor attribute", "tensor constant", "device value",
      "device literal", "move",   "factory",          "computed device"};
  return kNames[static_cast<size_t>(kind)];
}

namespace ir {
namespace {

using Kind = Placement::Kind;

constexpr std::string_view kDeviceTests[] = {
    "prim::is_cuda", "prim::is_cpu",  "prim::is_xpu",     "prim::is_meta", "prim::is_mps",
    "prim::is_xla",  "prim::is_mtia", "prim::is_maia",    "prim::is_ipu",  "prim::is_vulkan",
    "prim::type",    "prim::index",   "aten::get_device",
};

// Code that says "cuda" means the first one.
bool matches(Device source, Device device) {
  return source.has_type_of(device) &&
         (!source.has_index() || source.index() == std::max(device.index(), 0));
}

// Applies a request to a device that is known only when the code runs.
class RequestPlacer final : public DevicePlacer {
 public:
  RequestPlacer(const DeviceRequest& request, Kind kind, std::string where,
                std::shared_ptr<const DevicePlacer> earlier)
      : request_(request), kind_(kind), where_(std::move(where)) {
    const bool depends_on_device = !request.device || !request.map.empty() || request.choose;
    if (depends_on_device) earlier_ = std::move(earlier);
  }

  Device place(Device device) const override {
    return decide(request_, {kind_, where_, earlier_ ? earlier_->place(device) : device});
  }

 private:
  DeviceRequest request_;
  Kind kind_;
  std::string where_;
  std::shared_ptr<const DevicePlacer> earlier_;
};

bool is_operator(const Node& node, std::string_view name) {
  return node.kind == NodeKind::kOperator && node.schema->name == name;
}

bool is_comparison(const Node& node) {
  return is_operator(node, "aten::eq") || is_operator(node, "aten::ne");
}

// What the two halves of the pass share.
struct Decisions {
  Device note(Placement placement) { return note(placement, decide(request, placement)); }
  Device note(const Placement& placement, Device target) {
    if (target != placement.device) result.report.rewrites.push_back({placement, target});
    result.placements.push_back(placement);
    return target;
  }

  const DeviceRequest& request;
  Remapped result;
};

class DataRemap {
 public:
  explicit DataRemap(Decisions& decisions) : decisions_(decisions) {}

  Value replace(const Value& value, const Site& site) {
    if (value.is_tensor()) return move(value.as_tensor(), site);
    if (!decisions_.request.rewrites_code) return value;
    return decisions_.note({Kind::kDeviceValue, site.path, value.as_device()});
  }

 private:
  Tensor move(const Tensor& tensor, const Site& site) {
    const auto known = moved_.find(tensor.storage().get());
    // Traces keep Python numbers in these, and read them back.
    const bool is_number = site.is_constant && tensor.dim() == 0 && tensor.device().is_cpu();
    if (is_number && known == moved_.end()) return tensor;

    const Kind kind = site.is_constant                       ? Kind::kTensorConstant
                      : site.role == Field::Role::kParameter ? Kind::kParameter
                      : site.role == Field::Role::kBuffer    ? Kind::kBuffer
                                                             : Kind::kTensorAttribute;
    const Placement placement{kind, site.path, tensor.device()};
    // A storage cannot be in two places, so its first tensor decides for its views.
    const Device target = tensor.is_meta()        ? tensor.device()
                          : known != moved_.end() ? known->second->device()
                                                  : decide(decisions_.request, placement);
    decisions_.note(placement, target);
    return replace_storages(tensor, [&](const Ref<Storage>& storage) {
      Ref<Storage>& moved = moved_[storage.get()];
      const bool stays = storage->device() == target || storage->device().is_meta();
      if (!moved) moved = stays ? storage : storage->deferred_copy(target);
      return moved;
    });
  }

  Decisions& decisions_;
  std::unordered_map<const Storage*, Ref<Storage>> moved_;
};

class CodeRemap {
 public:
  CodeRemap(Decisions& decisions, Function& function, const Schema* to_device)
      : decisions_(decisions),
        function_(function),
        to_device_(to_device),
        is_used_as_place_(function.types.size()),
        is_none_(function.types.size()),
        is_placed_(function.types.size()) {}

  void run() {
    survey(function_.body);
    if (decisions_.request.rewrites_code) rewrite(function_.body);
  }

 private:
  std::string where(const Node& node) const { return constant_site(function_, node.line).path; }

  bool has_request() const {
    const DeviceRequest& request = decisions_.request;
    return request.device || !request.map.empty() || request.choose;
  }

  void survey(const Block& block) {
    for (const Node& node : block.nodes) {
      for (const Block& inner : node.blocks) survey(inner);
      for (const ValueId input : node.inputs) {
        if (!is_comparison(node)) is_used_as_place_[input] = true;
        if (node.kind == NodeKind::kPlaceDevice) is_placed_[input] = true;
      }
      if (node.kind == NodeKind::kPlaceDevice) is_placed_[node.outputs[0]] = true;
      if (node.kind == NodeKind::kConstant) is_none_[node.outputs[0]] = node.constant.is_none();
      if (tests_device(node)) {
        decisions_.result.report.device_tests.push_back(
            concat(node.schema->name, " in ", where(node)));
      }
    }
    for (const ValueId output : block.outputs) is_used_as_place_[output] = true;
  }

  bool tests_device(const Node& node) const {
    if (node.kind != NodeKind::kOperator) return false;
    if (is_comparison(node)) return function_.types[node.inputs[0]]->kind == TypeKind::kDevice;
    return std::count(std::begin(kDeviceTests), std::end(kDeviceTests), node.schema->name) > 0;
  }

  void rewrite(Block& block) {
    std::vector<Node> old = std::exchange(block.nodes, {});
    block.nodes.reserve(old.size());
    for (Node& node : old) {
      for (Block& inner : node.blocks) rewrite(inner);
      if (node.kind == NodeKind::kConstant) rewrite_literal(node);
      if (node.kind == NodeKind::kPlaceDevice && has_request()) {
        node.placer = placer(node, static_cast<Kind>(node.index), node.placer);
      }
      if (is_operator(node, "aten::cuda") || is_operator(node, "aten::cpu")) {
        rewrite_move(node, block);
      } else if (node.kind == NodeKind::kOperator) {
        rewrite_factory(node, block);
      }
      if (is_operator(node, "aten::device")) {
        add_computed(std::move(node), block);
      } else {
        block.nodes.push_back(std::move(node));
      }
    }
  }

  std::shared_ptr<const DevicePlacer> placer(const Node& node, Kind kind,
                                             std::shared_ptr<const DevicePlacer> earlier) const {
    return std::make_shared<RequestPlacer>(decisions_.request, kind, where(node),
                                           std::move(earlier));
  }

  ValueId add_constant(const Value& value, const TypePtr& type, int line, Block& block) {
    const ValueId id = function_.add_value(type);
    block.nodes.push_back({NodeKind::kConstant, line, 0, {}, {id}, {}, value});
    return id;
  }

  void add_placer(const Node& at, Kind kind, ValueId input, ValueId output, Block& block) const {
    Node node{NodeKind::kPlaceDevice, at.line, static_cast<int>(kind), {input}, {output}};
    node.placer = placer(at, kind, nullptr);
    block.nodes.push_back(std::move(node));
  }

  void rewrite_literal(Node& node) {
    if (!node.constant.is_device() || !is_used_as_place_[node.outputs[0]]) return;
    node.constant = decisions_.note({Kind::kLiteral, where(node), node.constant.as_device()});
  }

  void rewrite_move(Node& node, Block& block) {
    const Device named = node.schema->name == "aten::cpu" ? Device::cpu() : *Device::parse("cuda");
    const Device target = decisions_.note({Kind::kMove, where(node), named});
    if (target == named) return;
    node.schema = to_device_;
    node.inputs.resize(1);
    for (const Parameter& parameter : absl::MakeSpan(to_device_->parameters).subspan(1)) {
      const Value value = node.inputs.size() == 1 ? Value(target) : *parameter.default_value;
      node.inputs.push_back(add_constant(value, parameter.type, node.line, block));
    }
  }

  void rewrite_factory(Node& node, Block& block) {
    const int position = factory_device_parameter(*node.schema);
    if (position < 0) return;
    ValueId& device = node.inputs[position];
    const TypePtr& type = simple_type(TypeKind::kDevice);
    if (is_none_[device]) {
      const Device target = decisions_.note({Kind::kFactory, where(node), Device::cpu()});
      if (target != Device::cpu()) device = add_constant(target, type, node.line, block);
    } else if (function_.types[device] != type && !is_placed_[device] && has_request()) {
      const ValueId optional = std::exchange(device, function_.add_value(type));
      add_placer(node, Kind::kFactory, optional, device, block);
    }
  }

  void add_computed(Node node, Block& block) {
    const ValueId placed = node.outputs[0];
    const bool needs_placer = has_request() && is_used_as_place_[placed] && !is_placed_[placed];
    if (needs_placer) node.outputs[0] = function_.add_value(function_.types[placed]);
    block.nodes.push_back(node);
    if (needs_placer) add_placer(node, Kind::kComputed, node.outputs[0], placed, block);
  }

  Decisions& decisions_;
  Function& function_;
  const Schema* to_device_;
  std::vector<bool> is_used_as_place_;
  std::vector<bool> is_none_;
  std::vector<bool> is_placed_;  // It goes into or comes out of a kPlaceDevice.
};

// The overload of `to` that needs only a tensor and a device. A selective build that lacks it also
// lacks the operators that it would replace.
const Schema* find_to_device(const SchemaTable& schemas, int version) {
  for (const Schema* schema : schemas.overloads("aten::to", version)) {
    const std::vector<Parameter>& parameters = schema->parameters;
    const auto has_default = [](const Parameter& p) { return p.default_value.has_value(); };
    if (parameters.size() >= 2 && parameters[1].name == "device" &&
        std::all_of(parameters.begin() + 2, parameters.end(), has_default)) {
      return schema;
    }
  }
  return nullptr;
}

// Notes a request for the saving of the code. Its callback may not outlive the remap, nor answer
// the same twice, so its answers stand in for it.
void note_request(DeviceRequest request, const Remapped& done, std::vector<DeviceRequest>& remaps) {
  if (!request.rewrites_code || (!request.device && request.map.empty() && !request.choose)) return;
  if (request.choose) {
    using Key = std::tuple<Kind, std::string, std::string>;
    const auto key = [](const Placement& p) {
      // The items of a default or a constant are told apart by their devices.
      return Key(p.kind, p.where.substr(0, p.where.find('[')), to_string(p.device));
    };
    std::map<Key, Device> answers;
    for (const Placement& placement : done.placements) answers[key(placement)] = placement.device;
    for (const auto& [from, to] : done.report.rewrites) answers[key(from)] = to;
    request.choose = [key, answers = std::move(answers)](const Placement& placement) {
      const auto found = answers.find(key(placement));
      return found == answers.end() ? std::nullopt : std::optional(found->second);
    };
  } else if (request.device && request.map.empty()) {
    remaps.clear();
  }
  remaps.push_back(std::move(request));
}

}  // namespace

Device decide(const DeviceRequest& request, const Placement& placement) {
  if (request.choose) {
    if (const std::optional<Device> chosen = request.choose(placement)) return *chosen;
  }
  for (const auto& [source, target] : request.map) {
    if (matches(source, placement.device)) return target;
  }
  return request.device.value_or(placement.device);
}

int factory_device_parameter(const Schema& schema) {
  if (schema.name == "aten::Generator") return -1;  // It draws on the host for every device.
  int position = -1;
  for (size_t i = 0; i < schema.parameters.size(); ++i) {
    const Parameter& parameter = schema.parameters[i];
    const Type& type =
        parameter.type->kind == TypeKind::kList ? *parameter.type->children[0] : *parameter.type;
    if (type.kind == TypeKind::kTensor) return -1;
    if (parameter.name == "device" && parameter.type->kind == TypeKind::kUnion) position = i;
  }
  return position;
}

absl::StatusOr<std::vector<Value>> remap_values(absl::Span<const Value> values,
                                                const DeviceRequest& request) {
  Decisions decisions{request};
  DataRemap data(decisions);
  const auto replace = [&data](const Value& value, const Site& site) -> absl::StatusOr<Value> {
    return data.replace(value, site);
  };
  ValueRewriter rewriter;
  std::vector<Value> copies;
  for (const Value& value : values) {
    SCONCE_ASSIGN_OR_RETURN(copies.emplace_back(), rewriter.rewrite(value, {}, replace));
  }
  return copies;
}

absl::StatusOr<Remapped> remap_devices(const Program& program, const DeviceRequest& request,
                                       const SchemaTable& schemas) {
  const Schema* to_device = find_to_device(schemas, program.version);
  Decisions decisions{request};
  DataRemap data(decisions);
  const auto replace = [&data](const Value& value, const Site& site) -> absl::StatusOr<Value> {
    return data.replace(value, site);
  };
  SCONCE_ASSIGN_OR_RETURN(decisions.result.program, rewrite_program(program, replace));
  // The copy is not shared yet.
  Code& code = const_cast<Code&>(*decisions.result.program.code);
  for (Function& function : code.functions) CodeRemap(decisions, function, to_device).run();
  note_request(request, decisions.result, code.remaps);
  return std::move(decisions.result);
}

}  // namespace ir
}  // namespace sconce
