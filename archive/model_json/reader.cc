#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <utility>

#include "sconce/archive/arrays/deferred.h"
#include "sconce/archive/bytes.h"
#include "sconce/archive/model_json/byte_masks.h"
#include "sconce/archive/model_json/class_source.h"
#include "sconce/archive/model_json/model.pb.h"
#include "sconce/archive/model_json/reader.h"
#include "sconce/archive/values/decoder.h"
#include "sconce/archive/values/script_objects.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/headroom.h"
#include "sconce/devices/tensors/tensor_encoding.h"
#include "sconce/ir/containers.h"

namespace sconce::archive {
namespace model_json {
namespace {

using Role = ir::Field::Role;

constexpr int64_t kVersionOfPyTorch11 = 3;
constexpr int64_t kNewestVersion = 5;

absl::Status parse_model(std::string_view json, const Limits& limits, ModelDef& model) {
  const uint64_t objects = std::ranges::count(json, '{');
  if (objects > limits.max_records) {
    return over_limit("objects in model.json", "max_records", limits.max_records);
  }
  if (std::ranges::count(json, ',') > limits.max_values) {
    return over_limit("values in model.json", "max_values", limits.max_values);
  }
  constexpr uint64_t kBytesPerObject = 256;
  SCONCE_RETURN_IF_ERROR(GrowthMeter().add(2 * json.size() + kBytesPerObject * objects));
  google::protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  const auto status =
      google::protobuf::util::JsonStringToMessage({json.data(), json.size()}, &model, options);
  if (!status.ok()) return data_loss("model.json is damaged: ", printable(status.ToString()));
  SCONCE_REQUIRE(model.has_main_module(),
                 "this zip has a model.json, but not PyTorch's: it describes no main module");
  if (model.proto_version() <= kNewestVersion) return absl::OkStatus();
  return unimplemented("model.json has version ", model.proto_version(),
                       ", which no release of PyTorch wrote. Save the model again with a release");
}

absl::StatusOr<DType> dtype_of(const TensorDef& tensor) {
  constexpr struct {
    TensorDef::DataType type;
    DType plain;
    std::optional<DType> quantized;
  } kDTypes[] = {
      {TensorDef::FLOAT, DType::kFloat32},
      {TensorDef::INT32, DType::kInt32, DType::kQInt32},
      {TensorDef::BYTE, DType::kUInt8, DType::kQUInt8},
      {TensorDef::BOOL, DType::kBool},
      {TensorDef::UINT8, DType::kUInt8, DType::kQUInt8},
      {TensorDef::INT8, DType::kInt8, DType::kQInt8},
      {TensorDef::UINT16, DType::kUInt16},
      {TensorDef::INT16, DType::kInt16},
      {TensorDef::INT64, DType::kInt64},
      {TensorDef::FLOAT16, DType::kFloat16},
      {TensorDef::DOUBLE, DType::kFloat64},
  };
  for (const auto& [type, plain, quantized] : kDTypes) {
    if (type != tensor.data_type()) continue;
    if (!tensor.is_quantized()) return plain;
    if (quantized) return *quantized;
  }
  return data_loss("its dataType is not one that a tensor can have");
}

// Entries that name one record share a storage.
absl::StatusOr<Tensor> read_tensor(const TensorDef& entry, const ZipReader& zip,
                                   std::map<std::string_view, Ref<Storage>>& storages) {
  SCONCE_ASSIGN_OR_RETURN(const DType dtype, dtype_of(entry));
  Ref<Storage>& storage = storages[entry.data().key()];
  if (!storage) {
    SCONCE_ASSIGN_OR_RETURN(const Device device, Device::parse(entry.device()));
    SCONCE_ASSIGN_OR_RETURN(Record record, zip.get(entry.data().key()));
    storage = storage_of_record(std::move(record), device);
  }
  SCONCE_ASSIGN_OR_RETURN(
      const Tensor tensor,
      Tensor::view_of(storage, dtype, Shape(entry.dims().begin(), entry.dims().end()),
                      Shape(entry.strides().begin(), entry.strides().end()), entry.offset()));
  tensor.impl()->requires_grad = entry.requires_grad();
  if (!entry.is_quantized()) return tensor;
  Encoding encoding;
  encoding.scale = entry.scale();
  encoding.zero_point = entry.zero_point();
  return with_encoding(tensor, encoding);
}

absl::StatusOr<Value> entry_of(absl::Span<const Value> table, int64_t id, std::string_view name) {
  if (id >= 0 && id < std::ssize(table)) return table[id];
  return data_loss("model.json is damaged: ", printable(name), " is entry ", id,
                   " of a table that has ", table.size());
}

// Up to 1.1 the training flag is a tensor that code reads through bool().
bool is_training_flag(std::string_view name, const Value& value) {
  const Tensor& tensor = value.as_tensor();
  return name == "training" && tensor.defined() && tensor.dtype() == DType::kInt64 &&
         tensor.numel() == 1 && tensor.storage()->size() == sizeof(int64_t) && !tensor.is_meta();
}

class Reader {
 public:
  Reader(ZipReader& zip, const ir::SchemaTable& schemas, const Limits& limits)
      : zip_(zip), schemas_(schemas), limits_(limits) {}

  absl::Status read(ir::Program& program) {
    SCONCE_ASSIGN_OR_RETURN(const std::string json, zip_.read("model.json"));
    SCONCE_RETURN_IF_ERROR(parse_model(json, limits_, model_));
    SCONCE_RETURN_IF_ERROR(read_tensors());
    SCONCE_RETURN_IF_ERROR(read_attributes());
    SCONCE_ASSIGN_OR_RETURN(ir::Sources sources, zip_.read_folder("libs/", ".py"));
    SCONCE_RETURN_IF_ERROR(declare(model_.main_module(), sources).status());
    for (auto& [file, source] : sources) respell(source);
    SCONCE_RETURN_IF_ERROR(compile(std::move(sources), program));
    if (model_.proto_version() > kVersionOfPyTorch11) return absl::OkStatus();
    std::optional<ir::Sources> upgraded = with_byte_masks(*program.code);
    return upgraded ? compile(*std::move(upgraded), program) : absl::OkStatus();
  }

 private:
  absl::Status read_tensors() {
    std::map<std::string_view, Ref<Storage>> storages;
    for (const TensorDef& entry : model_.tensors()) {
      const absl::StatusOr<Tensor> tensor = read_tensor(entry, zip_, storages);
      if (!tensor.ok()) {
        return data_loss("tensor ", tensors_.size(), " of model.json: ", tensor.status().message());
      }
      tensors_.emplace_back(*tensor);
    }
    return absl::OkStatus();
  }

  absl::Status read_attributes() {
    if (zip_.find("attributes.pkl") == nullptr) return absl::OkStatus();
    SCONCE_ASSIGN_OR_RETURN(const std::string bytes, zip_.read("attributes.pkl"));
    const UnpickleOptions options = {.check_global = check_script_global, .has_signed_bytes = true};
    absl::StatusOr<Pickle> pickle = unpickle(*view_memory(bytes.data(), bytes.size()), 0,
                                             zip_.limits_for("attributes.pkl", limits_), options);
    if (!pickle.ok()) return annotate(pickle.status(), "attributes.pkl: ");
    pickle_ = *std::move(pickle);
    return absl::OkStatus();
  }

  // Adds the classes of `module` and of those inside it, and returns its own class's name.
  absl::StatusOr<std::string> declare(const ModuleDef& module, ir::Sources& sources) {
    const size_t number = numbers_.size();
    numbers_[&module] = number;
    std::vector<Member> members;
    for (const ParameterDef& parameter : module.parameters()) {
      const Role role = parameter.is_buffer() ? Role::kBuffer : Role::kParameter;
      members.push_back({{parameter.name(), role}, "Tensor"});
    }
    for (const AttributeDef& attribute : module.attributes()) {
      const Role role = attribute.type() == "Tensor" ? Role::kBuffer : Role::kAttribute;
      members.push_back({{attribute.name(), role}, attribute.type()});
    }
    for (Member& member : members) {
      if (member.field.name == "training" && member.field.role == Role::kBuffer) {
        member = {{"training"}, "bool"};
      }
    }
    for (const ModuleDef& child : module.submodules()) {
      SCONCE_ASSIGN_OR_RETURN(std::string type, declare(child, sources));
      members.push_back({{child.name()}, std::move(type)});
    }
    std::string functions;
    if (module.has_torchscript_arena()) {
      SCONCE_ASSIGN_OR_RETURN(functions, zip_.read(module.torchscript_arena().key()));
    }
    sources[class_file(number)] = class_source(members, functions);
    return class_name(number);
  }

  // The other entries are None, so that a saved copy does not hold each weight twice.
  std::vector<Value> used_constants(const ir::Sources& sources) const {
    constexpr std::string_view kPrefix = "CONSTANTS.c";
    std::vector<Value> constants;
    for (const auto& [file, text] : sources) {
      for (size_t at = text.find(kPrefix); at != text.npos; at = text.find(kPrefix, at + 1)) {
        size_t id = tensors_.size();
        std::from_chars(&text[at + kPrefix.size()], &text[text.size()], id);
        if (id >= tensors_.size()) continue;
        constants.resize(std::max(constants.size(), id + 1));
        constants[id] = tensors_[id];
      }
    }
    return constants;
  }

  absl::Status compile(ir::Sources sources, ir::Program& program) {
    std::vector<Value> constants = used_constants(sources);
    ir::Compiler compiler(std::move(sources), schemas_, program.version, limits_.max_code_size);
    compiler.set_constants(constants);
    if (pickle_.root != nullptr) {
      const auto find_storage = [this](std::string_view key) { return zip_.get(key); };
      const DecodeOptions options = {
          .find_storage = find_storage, .compiler = &compiler, .tensor_table = tensors_};
      SCONCE_ASSIGN_OR_RETURN(attributes_, decode(pickle_, options, limits_));
    }
    SCONCE_ASSIGN_OR_RETURN(program.root, instantiate(model_.main_module(), compiler));
    SCONCE_ASSIGN_OR_RETURN(program.code, compiler.compile(std::move(constants)));
    return absl::OkStatus();
  }

  // The values of the members, in the order in which declare() lists them. None is left to
  // __setstate__.
  absl::StatusOr<std::vector<Value>> member_values(const ModuleDef& module,
                                                   ir::Compiler& compiler) {
    std::vector<Value> values;
    for (const ParameterDef& parameter : module.parameters()) {
      SCONCE_ASSIGN_OR_RETURN(values.emplace_back(),
                              entry_of(tensors_, parameter.tensor_id(), parameter.name()));
    }
    for (const AttributeDef& attribute : module.attributes()) {
      Value& value = values.emplace_back();
      if (attribute.id() < 0 && module.has_get_state_attribute_id()) continue;
      SCONCE_ASSIGN_OR_RETURN(value,
                              entry_of(attributes_.items(), attribute.id(), attribute.name()));
    }
    for (const ModuleDef& child : module.submodules()) {
      SCONCE_ASSIGN_OR_RETURN(values.emplace_back(), instantiate(child, compiler));
    }
    return values;
  }

  absl::StatusOr<Value> instantiate(const ModuleDef& module, ir::Compiler& compiler) {
    SCONCE_ASSIGN_OR_RETURN(const ir::TypePtr type,
                            compiler.parse_type(class_name(numbers_[&module])));
    SCONCE_ASSIGN_OR_RETURN(std::vector<Value> values, member_values(module, compiler));
    SCONCE_ASSIGN_OR_RETURN(const ir::TypePtr state_type, compiler.state_type(*type));
    const bool has_state = module.has_get_state_attribute_id();
    if (values.size() != type->fields.size() || (has_state && !state_type)) {
      return data_loss("the code of ", printable(module.name()), " does not fit model.json");
    }
    Value instance = ir::make_object(type);
    ir::Object& object = *instance.as_object();
    for (size_t slot = 0; slot < values.size(); ++slot) {
      const std::string& name = type->fields[slot].name;
      if (has_state && values[slot].is_none()) continue;
      if (is_training_flag(name, values[slot])) {
        SCONCE_ASSIGN_OR_RETURN(const auto flag, values[slot].as_tensor().to_vector<int64_t>());
        values[slot] = flag[0] != 0;
      }
      SCONCE_ASSIGN_OR_RETURN(object.slots[slot],
                              conform_part(values[slot], type->children[slot], name, *type));
    }
    if (!has_state) return instance;
    SCONCE_ASSIGN_OR_RETURN(
        const Value state,
        entry_of(attributes_.items(), module.get_state_attribute_id(), "a state"));
    SCONCE_ASSIGN_OR_RETURN(object.pending_state,
                            conform_part(state, state_type, "the state", *type));
    return instance;
  }

  ZipReader& zip_;
  const ir::SchemaTable& schemas_;
  const Limits& limits_;
  ModelDef model_;
  std::vector<Value> tensors_;
  Pickle pickle_;
  Value attributes_;
  std::map<const ModuleDef*, size_t> numbers_;
};

}  // namespace
}  // namespace model_json

absl::Status read_model_json(ZipReader& zip, const ir::SchemaTable& schemas, const Limits& limits,
                             ir::Program& program) {
  return model_json::Reader(zip, schemas, limits).read(program);
}

}  // namespace sconce::archive
