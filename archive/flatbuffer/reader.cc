#include "sconce/archive/flatbuffer/reader.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/str_replace.h"
#include "sconce/archive/arrays/deferred.h"
#include "sconce/archive/bytes.h"
#include "sconce/archive/flatbuffer/layout_generated.h"
#include "sconce/archive/values/script_objects.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/headroom.h"
#include "sconce/devices/tensors/tensor_encoding.h"
#include "sconce/ir/containers.h"
#include "sconce/ir/graph.h"
#include "sconce/ir/typing.h"

namespace sconce::archive {
namespace {

using Source = std::shared_ptr<const ByteSource>;
using flat::Stored;

absl::Status damaged() {
  return data_loss("the flatbuffer is damaged or truncated. Download or copy the file again");
}

std::string_view text_of(const flatbuffers::String* text) {
  return text == nullptr ? "" : std::string_view(text->c_str(), text->size());
}

template <typename T>
size_t size_of(const flatbuffers::Vector<T>* vector) {
  return vector == nullptr ? 0 : vector->size();
}

// The verifier asks no more than four-byte alignment of a vector.
template <typename T>
T element_of(const flatbuffers::Vector<T>& vector, size_t index) {
  T element;
  std::memcpy(&element, vector.Data() + index * sizeof(T), sizeof(T));
  return element;
}

class Reader {
 public:
  Reader(const Source& source, std::string_view bytes, const Limits& limits)
      : source_(source), bytes_(bytes), file_(*flat::GetFile(bytes.data())), limits_(limits) {}

  absl::Status read(const ir::SchemaTable& schemas, ir::Program& program) {
    SCONCE_ASSIGN_OR_RETURN(program.extra_files, texts_in(file_.extra_files()));
    SCONCE_ASSIGN_OR_RETURN(const auto by_name, texts_in(file_.sources()));
    SCONCE_REQUIRE(
        !by_name.empty(),
        "this flatbuffer holds only bytecode, and no source. Save the model with torch.jit.save");
    ir::Sources sources;
    for (const auto& [name, text] : by_name)
      sources[absl::StrReplaceAll(name, {{".", "/"}}) + ".py"] = text;
    ir::Compiler compiler(std::move(sources), schemas, program.version, limits_.max_code_size);
    for (size_t i = 0; i < size_of(file_.values()); ++i) {
      next_ = {};
      SCONCE_RETURN_IF_ERROR(spend(1));
      SCONCE_ASSIGN_OR_RETURN(next_.value, decode(*file_.values()->Get(i), compiler));
      decoded_.push_back(next_);
    }
    next_ = {};
    SCONCE_ASSIGN_OR_RETURN(program.root, value_at(file_.root()));
    if (!program.root.is_object()) return damaged();
    SCONCE_ASSIGN_OR_RETURN(std::vector<Value> constants, values_at(file_.constants()));
    SCONCE_ASSIGN_OR_RETURN(program.code, compiler.compile(std::move(constants)));
    return absl::OkStatus();
  }

 private:
  struct Decoded {
    Value value;
    int depth = 0;
    uint64_t unshared_values = 1;
  };

  // Tables may share a vector or a string, so the file's size bounds nothing.
  absl::Status spend(uint64_t values, uint64_t text_bytes = 0) {
    if ((values_ += values) > limits_.max_values)
      return over_limit("values", "max_values", limits_.max_values);
    if ((text_bytes_ += text_bytes) > limits_.max_metadata_bytes)
      return over_limit("bytes of text", "max_metadata_bytes", limits_.max_metadata_bytes);
    next_.unshared_values += values + text_bytes / 16;
    return growth_.add(values * sizeof(Decoded) + text_bytes);
  }

  absl::StatusOr<std::string_view> spend_on(const flatbuffers::String* text) {
    SCONCE_RETURN_IF_ERROR(spend(0, text_of(text).size()));
    return text_of(text);
  }

  absl::StatusOr<std::map<std::string, std::string>> texts_in(
      const flatbuffers::Vector<flatbuffers::Offset<flat::NamedText>>* files) {
    std::map<std::string, std::string> texts;
    for (size_t i = 0; i < size_of(files); ++i) {
      SCONCE_ASSIGN_OR_RETURN(const std::string_view name, spend_on(files->Get(i)->name()));
      SCONCE_ASSIGN_OR_RETURN(texts[std::string(name)], spend_on(files->Get(i)->text()));
    }
    return texts;
  }

  // A value refers only to earlier ones, so there is no cycle.
  absl::StatusOr<Value> value_at(uint32_t position) {
    if (position >= decoded_.size()) return damaged();
    const Decoded& part = decoded_[position];
    next_.depth = std::max(next_.depth, part.depth + 1);
    next_.unshared_values += part.unshared_values;
    if (next_.depth >= ir::kMaxValueDepth)
      return resource_exhausted("a value nests more than ", ir::kMaxValueDepth, " deep");
    if (next_.unshared_values > limits_.max_unshared_values)
      return over_limit("values once they are unshared", "max_unshared_values",
                        limits_.max_unshared_values);
    return part.value;
  }

  absl::StatusOr<std::vector<Value>> values_at(const flatbuffers::Vector<uint32_t>* positions) {
    SCONCE_RETURN_IF_ERROR(spend(size_of(positions)));
    std::vector<Value> values(size_of(positions));
    for (size_t i = 0; i < values.size(); ++i) {
      SCONCE_ASSIGN_OR_RETURN(values[i], value_at(positions->Get(i)));
    }
    return values;
  }

  template <typename Element, typename T>
  absl::StatusOr<Value> list_of(ir::TypeKind kind, const flatbuffers::Vector<T>* numbers) {
    SCONCE_RETURN_IF_ERROR(spend(size_of(numbers)));
    std::vector<Value> items(size_of(numbers));
    for (size_t i = 0; i < items.size(); ++i)
      items[i] = static_cast<Element>(element_of(*numbers, i));
    return ir::make_list(kind, std::move(items));
  }

  absl::StatusOr<Value> with_type(const Value& container, const flatbuffers::String* annotation,
                                  ir::Compiler& compiler) {
    SCONCE_ASSIGN_OR_RETURN(const std::string_view text, spend_on(annotation));
    SCONCE_ASSIGN_OR_RETURN(const ir::TypePtr type, compiler.parse_type(text));
    return ir::conform(container, type);
  }

  absl::StatusOr<Ref<Storage>> storage_at(uint32_t index) {
    if (index >= size_of(file_.storages())) return damaged();
    const auto* data = file_.storages()->Get(index)->bytes();
    Ref<Storage>& storage = storages_[index];
    if (storage) return storage;
    if ((storage_bytes_ += size_of(data)) > bytes_.size()) return damaged();  // They overlap.
    const uint64_t offset =
        data == nullptr ? 0 : reinterpret_cast<const char*>(data->Data()) - bytes_.data();
    return storage = storage_of_record({source_, concat("storage ", index), offset, size_of(data)},
                                       Device::cpu());
  }

  absl::StatusOr<Tensor> tensor_in(const flat::Array* array) {
    constexpr int kValuesPerTensor = 8;
    if (array == nullptr || size_of(array->sizes()) > kMaxRank ||
        size_of(array->strides()) > kMaxRank)
      return damaged();
    SCONCE_RETURN_IF_ERROR(spend(kValuesPerTensor));
    const std::optional<DType> dtype = dtype_from_code(array->dtype());
    if (!dtype || is_quantized(*dtype) != (array->quantization() != nullptr)) return damaged();
    SCONCE_ASSIGN_OR_RETURN(Ref<Storage> storage, storage_at(array->storage()));
    const auto shape_of = [](const auto* numbers) {
      return numbers == nullptr ? Shape() : Shape(numbers->begin(), numbers->end());
    };
    SCONCE_ASSIGN_OR_RETURN(const Tensor tensor,
                            Tensor::view_of(std::move(storage), *dtype, shape_of(array->sizes()),
                                            shape_of(array->strides()), array->offset()));
    tensor.impl()->requires_grad = array->requires_grad();
    const flat::Levels* levels = array->quantization();
    if (levels == nullptr) return tensor;
    Encoding encoding;
    if (levels->scales() == nullptr) {
      encoding.scale = levels->scale();
      encoding.zero_point = levels->zero_point();
    } else {
      encoding.axis = levels->axis();
      SCONCE_ASSIGN_OR_RETURN(encoding.parts.emplace_back(), tensor_in(levels->scales()));
      SCONCE_ASSIGN_OR_RETURN(encoding.parts.emplace_back(), tensor_in(levels->zero_points()));
    }
    return with_encoding(tensor, encoding);
  }

  absl::StatusOr<Value> dict_in(const flat::Mapping& mapping, ir::Compiler& compiler) {
    SCONCE_ASSIGN_OR_RETURN(const std::vector<Value> keys, values_at(mapping.keys()));
    SCONCE_ASSIGN_OR_RETURN(const std::vector<Value> items, values_at(mapping.items()));
    if (keys.size() != items.size()) return damaged();
    const Value dict = Value::dict({});
    for (size_t i = 0; i < keys.size(); ++i) dict.as_dict()->set(keys[i], items[i]);
    return with_type(dict, mapping.type(), compiler);
  }

  absl::StatusOr<Value> object_in(const flat::Instance& instance, ir::Compiler& compiler) {
    constexpr int kHasAttributes = 1;  // The other forms have a state.
    if (instance.class_index() >= size_of(file_.classes())) return damaged();
    const flat::Class& type = *file_.classes()->Get(instance.class_index());
    SCONCE_ASSIGN_OR_RETURN(const std::string_view name, spend_on(type.name()));
    if (type.form() != kHasAttributes) {
      SCONCE_ASSIGN_OR_RETURN(const Value state, value_at(instance.state()));
      return build_instance(compiler, name, {}, state);
    }
    SCONCE_ASSIGN_OR_RETURN(const std::vector<Value> values, values_at(instance.attributes()));
    if (values.size() != size_of(type.attributes())) return damaged();
    const Value state = Value::dict({});
    for (size_t i = 0; i < values.size(); ++i) {
      SCONCE_ASSIGN_OR_RETURN(const std::string_view attribute,
                              spend_on(type.attributes()->Get(i)));
      state.as_dict()->set(attribute, values[i]);
    }
    return build_instance(compiler, name, {}, state);
  }

  absl::StatusOr<Value> decode(const flat::Slot& slot, ir::Compiler& compiler) {
    if (slot.value() == nullptr) return Value();
    switch (slot.value_type()) {
      case Stored::NONE:
      case Stored::Bytecode:
        return Value();
      case Stored::Integer:
        return Value(slot.value_as_Integer()->value());
      case Stored::Flag:
        return Value(slot.value_as_Flag()->value());
      case Stored::Real:
        return Value(slot.value_as_Real()->value());
      case Stored::ComplexNumber:
        return Value(Scalar::complex(slot.value_as_ComplexNumber()->real(),
                                     slot.value_as_ComplexNumber()->imag()));
      case Stored::Array:
        return tensor_in(slot.value_as_Array());
      case Stored::Text:
        return spend_on(slot.value_as_Text()->text());
      case Stored::Items: {
        SCONCE_ASSIGN_OR_RETURN(std::vector<Value> items,
                                values_at(slot.value_as_Items()->items()));
        return with_type(Value::list(std::move(items)), slot.value_as_Items()->type(), compiler);
      }
      case Stored::Group: {
        SCONCE_ASSIGN_OR_RETURN(std::vector<Value> items,
                                values_at(slot.value_as_Group()->items()));
        return Value::tuple(std::move(items));
      }
      case Stored::Mapping:
        return dict_in(*slot.value_as_Mapping(), compiler);
      case Stored::Instance:
        return object_in(*slot.value_as_Instance(), compiler);
      case Stored::Integers:
        return list_of<int64_t>(ir::TypeKind::kInt, slot.value_as_Integers()->items());
      case Stored::Reals:
        return list_of<double>(ir::TypeKind::kFloat, slot.value_as_Reals()->items());
      case Stored::Flags:
        return list_of<bool>(ir::TypeKind::kBool, slot.value_as_Flags()->items());
      case Stored::Place:
        return Device::parse(text_of(slot.value_as_Place()->device()));
      case Stored::Member: {
        SCONCE_ASSIGN_OR_RETURN(const std::string_view name,
                                spend_on(slot.value_as_Member()->type()));
        SCONCE_ASSIGN_OR_RETURN(const Value value, value_at(slot.value_as_Member()->value()));
        return build_instance(compiler, name, value, {});
      }
    }
    return damaged();
  }

  const Source& source_;
  const std::string_view bytes_;
  const flat::File& file_;
  const Limits& limits_;
  std::vector<Decoded> decoded_;
  Decoded next_;
  std::map<uint32_t, Ref<Storage>> storages_;
  uint64_t values_ = 0;
  uint64_t text_bytes_ = 0;
  uint64_t storage_bytes_ = 0;
  GrowthMeter growth_;
};

}  // namespace

absl::Status read_flatbuffer(const Source& source, const ir::SchemaTable& schemas,
                             const Limits& limits, ir::Program& program) {
  constexpr uint32_t kDeepest = 16;
  if (source->size() >= FLATBUFFERS_MAX_BUFFER_SIZE) return damaged();
  // Its tables lie among its weights, so all of it is read once, and let go again.
  SCONCE_RETURN_IF_ERROR(GrowthMeter().add(source->size()));
  SCONCE_ASSIGN_OR_RETURN(const std::string bytes, read_range(*source, 0, source->size()));
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(),
                                 kDeepest, std::min<uint64_t>(limits.max_records, UINT32_MAX));
  if (!flat::VerifyFileBuffer(verifier)) return damaged();
  return Reader(source, bytes, limits).read(schemas, program);
}

}  // namespace sconce::archive
