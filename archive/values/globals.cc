#include "sconce/archive/values/globals.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "sconce/archive/arrays/array_files.h"
#include "sconce/archive/arrays/deferred.h"
#include "sconce/archive/arrays/names.h"
#include "sconce/archive/bytes.h"
#include "sconce/devices/status.h"
#include "sconce/devices/tensors/tensor_encoding.h"
#include "sconce/ir/containers.h"
#include "sconce/ir/typing.h"

namespace sconce::archive {
namespace {

using Result = absl::StatusOr<Value>;

// By PyTorch's code for each.
constexpr std::string_view kQuantizationSchemes[] = {
    "torch.per_tensor_affine",
    "torch.per_channel_affine",
    "torch.per_tensor_symmetric",
    "torch.per_channel_symmetric",
    "torch.per_channel_affine_float_qparams",
};

absl::Status expected(std::string_view what) { return data_loss("expected ", what); }

absl::StatusOr<Tensor> to_tensor(const Value& value) {
  if (!value.is_tensor()) return expected("a tensor");
  return value.as_tensor();
}

absl::StatusOr<Shape> to_ints(const Value& value) {
  if (!value.is_tuple() && !value.is_list()) return expected("a tuple of ints");
  Shape ints;
  for (const Value& item : value.items()) {
    if (!item.is_int()) return expected("a tuple of ints");
    ints.push_back(item.as_int());
  }
  return ints;
}

absl::StatusOr<DType> to_dtype(const Value& value) {
  const std::optional<DType> dtype = dtype_from_code(value.is_int() ? value.as_int() : -1);
  if (!dtype) return expected("a dtype");
  return *dtype;
}

// Only an operator that knows their scale can use the integers of a quantized tensor.
Result finish(const Tensor& tensor, const Value& requires_grad) {
  if (is_quantized(tensor.dtype()) && encoding_of(tensor) == nullptr && !tensor.is_meta()) {
    return expected("the scale of a quantized tensor");
  }
  tensor.impl()->requires_grad = requires_grad.as_bool();
  return tensor;
}

// Tensors.

// From the arguments (storage, offset, sizes, strides).
absl::StatusOr<Tensor> view_storage(const GlobalCall& call, std::optional<DType> dtype = {}) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor whole, to_tensor(call[0]));
  SCONCE_ASSIGN_OR_RETURN(const Shape sizes, to_ints(call[2]));
  SCONCE_ASSIGN_OR_RETURN(const Shape strides, to_ints(call[3]));
  int64_t offset = 0;
  if (!call[1].is_int() || call[1].as_int() < 0 ||
      __builtin_add_overflow(call[1].as_int(), whole.storage_offset(), &offset)) {
    return expected("a storage offset");
  }
  // An untyped storage could not be swapped before its elements were known.
  const bool swaps = dtype && call.is_big_endian && whole.dtype() == DType::kUInt8;
  return Tensor::view_of(swaps ? swap_bytes(whole.storage(), *dtype) : whole.storage(),
                         dtype.value_or(whole.dtype()), sizes, strides, offset);
}

absl::StatusOr<Tensor> apply_flags(const Tensor& tensor, const Value& flags) {
  const auto is_set = [&flags](const char* name) {
    const Value* flag = flags.is_dict() ? flags.find(name) : nullptr;
    return flag != nullptr && flag->as_bool();
  };
  Encoding encoding;
  encoding.conjugate = is_set("conj") && is_complex(tensor.dtype());
  encoding.negate = is_set("neg");
  if (is_quantized(tensor.dtype()) || (!encoding.conjugate && !encoding.negate)) return tensor;
  return with_encoding(tensor, encoding);
}

Result rebuild_tensor(const GlobalCall& call) {
  SCONCE_ASSIGN_OR_RETURN(Tensor tensor, view_storage(call));
  SCONCE_ASSIGN_OR_RETURN(tensor, apply_flags(tensor, call[6]));
  return finish(tensor, call[4]);
}

Result rebuild_tensor_with_dtype(const GlobalCall& call) {
  SCONCE_ASSIGN_OR_RETURN(const DType dtype, to_dtype(call[6]));
  SCONCE_ASSIGN_OR_RETURN(Tensor tensor, view_storage(call, dtype));
  SCONCE_ASSIGN_OR_RETURN(tensor, apply_flags(tensor, call[7]));
  return finish(tensor, call[4]);
}

Result rebuild_quantized(const GlobalCall& call) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor integers, view_storage(call));
  if (!is_quantized(integers.dtype())) return expected("a quantized storage");
  const GlobalCall scheme{call[4].items()};
  Encoding encoding;
  if (scheme[1].is_float() && scheme[2].is_int()) {
    encoding.scale = scheme[1].as_float();
    encoding.zero_point = scheme[2].as_int();
  } else if (scheme[1].is_tensor() && scheme[2].is_tensor() && scheme[3].is_int() &&
             scheme[3].as_int() >= 0) {
    encoding.parts = {scheme[1].as_tensor(), scheme[2].as_tensor()};
    encoding.axis = scheme[3].as_int();
  } else {
    return expected("a scale and a zero point");
  }
  return with_encoding(integers, encoding);
}

Result rebuild_sparse(const GlobalCall& call) {
  const int64_t code = call[0].as_int();
  if (code < 1 || code > static_cast<int>(Layout::kSparseBsc) ||
      layout_name(static_cast<Layout>(code)).empty()) {
    return expected("a sparse layout");
  }
  const auto layout = static_cast<Layout>(code);
  const size_t part_count = layout == Layout::kSparseCoo ? 2 : 3;
  // Eager: (layout, (parts..., sizes, coalesced)). Jit: (layout, sizes, requires_grad, parts...).
  const bool is_eager = call.arguments.size() == 2;
  const GlobalCall data = is_eager ? GlobalCall{call[1].items()} : call;
  std::vector<Tensor> parts(part_count);
  for (size_t i = 0; i < part_count; ++i) {
    SCONCE_ASSIGN_OR_RETURN(parts[i], to_tensor(data[is_eager ? i : 3 + i]));
  }
  SCONCE_ASSIGN_OR_RETURN(const Shape sizes, to_ints(data[is_eager ? part_count : 1]));
  const bool is_coalesced = is_eager && data[part_count + 1].as_bool();
  SCONCE_ASSIGN_OR_RETURN(const Tensor tensor,
                          make_sparse(layout, sizes, std::move(parts), is_coalesced));
  return finish(tensor, call[2]);
}

Result rebuild_meta(const GlobalCall& call) {
  SCONCE_ASSIGN_OR_RETURN(const DType dtype, to_dtype(call[0]));
  SCONCE_ASSIGN_OR_RETURN(const Shape sizes, to_ints(call[1]));
  SCONCE_ASSIGN_OR_RETURN(const Shape strides, to_ints(call[2]));
  // A first view, of the largest storage, checks that the extent does not overflow.
  const Ref<Storage> largest = Storage::meta(std::numeric_limits<int64_t>::max());
  SCONCE_ASSIGN_OR_RETURN(Tensor tensor, Tensor::view_of(largest, dtype, sizes, strides, 0));
  const Ref<Storage> storage = Storage::meta(storage_extent(tensor) * element_size(dtype));
  SCONCE_ASSIGN_OR_RETURN(tensor, Tensor::view_of(storage, dtype, sizes, strides, 0));
  return finish(tensor, call[3]);
}

// A backend without storages saves host data and its own name.
Result rebuild_on_device(const GlobalCall& call) {
  SCONCE_ASSIGN_OR_RETURN(Tensor tensor, to_tensor(call[0]));
  SCONCE_ASSIGN_OR_RETURN(const DType dtype, to_dtype(call[1]));
  absl::StatusOr<Device> device = call[2].as_device();
  if (!call[2].is_device()) device = Device::parse(call[2].as_string());
  SCONCE_RETURN_IF_ERROR(device.status());
  SCONCE_ASSIGN_OR_RETURN(tensor, convert_later(tensor, dtype, *device));
  return finish(tensor, call[3]);
}

Result rebuild_parameter(const GlobalCall& call) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor tensor, to_tensor(call[0]));
  return finish(alias_of(tensor), call[1]);
}

// Before PyTorch 1.0 the class itself was called.
Result make_parameter(const GlobalCall& call) {
  return rebuild_parameter({{call[0], call[1].is_none() ? Value(true) : call[1]}});
}

// A position in model.json's table: an argument, or between PyTorch 1.0 and 1.1 a state.
Result find_in_table(const GlobalCall& call) {
  const Value& id = call.arguments.empty() ? call.state : call[0];
  if (!id.is_int() || id.as_int() < 0 || id.as_int() >= std::ssize(call.tensor_table)) {
    return expected("the number of a tensor in model.json");
  }
  return call.tensor_table[id.as_int()];
}

// (function, class, arguments, attributes): a tensor with Python attributes, which are dropped.
Result rebuild_with_attributes(const GlobalCall& call) {
  return call_global(call[0].as_string(), {call[2].items(), Value(), call.is_big_endian});
}

// Other values of PyTorch's.

Result make_device(const GlobalCall& call) {
  SCONCE_ASSIGN_OR_RETURN(const Device device, Device::parse(call[0].as_string()));
  if (!call[1].is_int()) return device;
  return device.with_index(call[1].as_int());
}

Result make_size(const GlobalCall& call) {
  SCONCE_RETURN_IF_ERROR(to_ints(call[0]).status());
  return Value::tuple({call[0].items().begin(), call[0].items().end()});
}

Result make_layout(const GlobalCall& call) {
  const std::optional<Layout> layout = find_layout(call[0].as_string());
  if (layout) return static_cast<int>(*layout);
  return unimplemented("the layout ", printable(call[0].as_string()), " is not supported");
}

template <ir::TypeKind kElement>
Result make_typed_list(const GlobalCall& call) {
  const Value& items = call.arguments.empty() ? call.state : call[0];
  return ir::conform(items, ir::list_of(ir::simple_type(kElement)));
}

Result drop_type_tag(const GlobalCall& call) {
  if (!call[0].is_list() && !call[0].is_dict()) return expected("a list or a dict");
  return call[0];
}

// Python's own values.

// From nothing, another dict, or a list of pairs.
Result make_dict(const GlobalCall& call) {
  std::vector<std::pair<Value, Value>> entries(call[0].entries().begin(), call[0].entries().end());
  for (const Value& pair : call[0].items()) {
    if (pair.items().size() != 2) return expected("pairs of a key and a value");
    entries.emplace_back(pair.items()[0], pair.items()[1]);
  }
  return Value::dict(std::move(entries));
}

Result make_set(const GlobalCall& call) {
  return Value::list({call[0].items().begin(), call[0].items().end()});
}

Result make_complex(const GlobalCall& call) {
  if (!call[0].is_number() || !call[1].is_number()) return expected("two numbers");
  return Scalar::complex(call[0].as_scalar().to_double(), call[1].as_scalar().to_double());
}

// Protocol 2 has no bytes, and spells them as text with one code point for each.
Result make_bytes(const GlobalCall& call) {
  if (call.arguments.empty()) return "";
  if (!call[0].is_string()) return expected("text");
  if (call[1].is_none()) return call[0];
  if (call[1].as_string() != "latin1" && call[1].as_string() != "latin-1") {
    return expected("the encoding latin1");
  }
  std::string bytes;
  for (std::string_view text = call[0].as_string(); !text.empty();) {
    const std::optional<uint32_t> code_point = take_utf8(text);
    if (!code_point || *code_point > 0xff) return expected("latin1");
    bytes += static_cast<char>(*code_point);
  }
  return bytes;
}

// NumPy's values. A type becomes its description, such as "<f4".

Result make_numpy_type(const GlobalCall& call) {
  const GlobalCall state{call.state.items()};
  return concat(state[1].as_string(), call[0].as_string());
}

absl::StatusOr<Tensor> copy_array(const Value& bytes, const Value& descr, const Value& shape,
                                  bool is_fortran) {
  SCONCE_ASSIGN_OR_RETURN(const Shape sizes, to_ints(shape));
  const std::string_view data = bytes.as_string();
  SCONCE_ASSIGN_OR_RETURN(const Tensor copy, Tensor::copy_of(data.data(), data.size(),
                                                             {std::ssize(data)}, DType::kUInt8));
  return view_as_numpy(copy.storage()->deferred_copy(Device::cpu()), descr.as_string(), sizes,
                       is_fortran ? Order::kColumnMajor : Order::kRowMajor);
}

Result make_array(const GlobalCall& call) {
  const GlobalCall state{call.state.items()};
  return copy_array(state[4], state[2], state[1], state[3].as_bool());
}

Result make_array_from_buffer(const GlobalCall& call) {
  if (call[3].as_string() != "C" && call[3].as_string() != "F") return expected("C or F order");
  return copy_array(call[0], call[1], call[2], call[3].as_string() == "F");
}

Result make_numpy_scalar(const GlobalCall& call) {
  SCONCE_ASSIGN_OR_RETURN(const Tensor array,
                          copy_array(call[1], call[0], Value::tuple({}), false));
  alignas(double) char element[2 * sizeof(double)];
  SCONCE_RETURN_IF_ERROR(array.copy_to(element, 1, array.dtype()));
  const Scalar number = Scalar::load(array.dtype(), element);
  if (array.dtype() == DType::kUInt64 && number.to_int() < 0) {
    return unimplemented("the integer does not fit in 64 signed bits");
  }
  return number;
}

struct Global {
  std::string_view name;
  Result (*call)(const GlobalCall&);  // Null for a class that is only ever an argument.
};

constexpr Global kGlobals[] = {
    {"torch._utils._rebuild_tensor_v2", rebuild_tensor},
    {"collections.OrderedDict", make_dict},
    {"torch._utils._rebuild_tensor", rebuild_tensor},
    {"torch._utils._rebuild_tensor_v3", rebuild_tensor_with_dtype},
    {"torch._utils._rebuild_qtensor", rebuild_quantized},
    {"torch._utils._rebuild_sparse_tensor", rebuild_sparse},
    {"torch._utils._rebuild_sparse_csr_tensor", rebuild_sparse},
    {"torch._utils._rebuild_meta_tensor_no_storage", rebuild_meta},
    {"torch._utils._rebuild_device_tensor_from_cpu_tensor", rebuild_on_device},
    {"torch._utils._rebuild_device_tensor_from_numpy", rebuild_on_device},
    {"torch._utils._rebuild_parameter", rebuild_parameter},
    {"torch._utils._rebuild_parameter_with_state", rebuild_parameter},
    {"torch._tensor._rebuild_from_type_v2", rebuild_with_attributes},
    {"torch._tensor._rebuild_from_type", rebuild_with_attributes},
    {"torch.Tensor", nullptr},
    {"torch.nn.parameter.Parameter", make_parameter},
    {"torch.device", make_device},
    {"torch.Size", make_size},
    {"torch.serialization._get_layout", make_layout},
    {"torch.jit._pickle.build_intlist", make_typed_list<ir::TypeKind::kInt>},
    {"torch.jit._pickle.build_doublelist", make_typed_list<ir::TypeKind::kFloat>},
    {"torch.jit._pickle.build_boollist", make_typed_list<ir::TypeKind::kBool>},
    {"torch.jit._pickle.build_tensorlist", make_typed_list<ir::TypeKind::kTensor>},
    {"torch.jit._pickle.restore_type_tag", drop_type_tag},
    {"torch.jit._pickle.build_tensor_from_id", find_in_table},
    {"__main__.TensorID", find_in_table},
    {"__main__.IntList", make_typed_list<ir::TypeKind::kInt>},
    {"collections.Counter", make_dict},
    {"builtins.set", make_set},
    {"builtins.frozenset", make_set},
    {"builtins.complex", make_complex},
    {"builtins.bytes", make_bytes},
    {"builtins.bytearray", make_bytes},
    {"_codecs.encode", make_bytes},
    {"numpy.dtype", make_numpy_type},
    {"numpy.ndarray", nullptr},
    {"numpy._core.multiarray._reconstruct", make_array},
    {"numpy._core.multiarray.scalar", make_numpy_scalar},
    {"numpy._core.numeric._frombuffer", make_array_from_buffer},
};

const Global* find_global(std::string_view name) {
  constexpr std::pair<std::string_view, std::string_view> kRenamedModules[] = {
      {"__builtin__.", "builtins."},
      {"numpy.core.", "numpy._core."},
      {"torch.tensor.", "torch._tensor."}};
  for (const auto& [before, now] : kRenamedModules) {
    if (name.starts_with(before)) return find_global(concat(now, name.substr(before.size())));
  }
  const auto* found = std::find_if(std::begin(kGlobals), std::end(kGlobals),
                                   [name](const Global& global) { return global.name == name; });
  return found == std::end(kGlobals) ? nullptr : found;
}

absl::Status refuse(std::string_view name) {
  const bool is_module = name.starts_with("torch.nn.") || name.starts_with("__main__.");
  return make_error(
      absl::StatusCode::kPermissionDenied,
      {"the pickle names ", printable(name),
       ", which is not on the allowlist; Sconce runs no Python. Save only tensors, numbers, "
       "strings and plain containers",
       is_module ? ", such as model.state_dict(), or use torch.jit.script(model).save(path)" : ""});
}

}  // namespace

const Value& GlobalCall::operator[](size_t index) const {
  static const Value* const kNone = new Value;
  return index < arguments.size() ? arguments[index] : *kNone;
}

absl::StatusOr<Value> global_value(std::string_view name) {
  if (find_global(name) != nullptr || storage_class_dtype(name)) return name;
  constexpr std::string_view kTorch = "torch.";
  if (name.starts_with(kTorch)) {
    const std::optional<DType> dtype = dtype_from_name(name.substr(kTorch.size()));
    if (dtype) return static_cast<int>(*dtype);
  }
  for (size_t code = 0; code < std::size(kQuantizationSchemes); ++code) {
    if (name == kQuantizationSchemes[code]) return code;
  }
  return refuse(name);
}

absl::StatusOr<Value> call_global(std::string_view name, const GlobalCall& call) {
  const Global* global = find_global(name);
  if (global == nullptr || global->call == nullptr) {
    return data_loss("the pickle calls ", printable(name), ", which cannot be called");
  }
  Result result = global->call(call);
  if (result.ok()) return result;
  const bool is_damage = absl::IsInvalidArgument(result.status());
  return make_error(is_damage ? absl::StatusCode::kDataLoss : result.status().code(),
                    {"bad arguments to ", name, ": ", result.status().message()});
}

std::optional<DType> storage_class_dtype(std::string_view name) {
  constexpr std::string_view kSuffix = "Storage";
  const size_t dot = name.rfind('.');
  const std::string_view module = name.substr(0, dot);
  if (module != "torch" && module != "torch.cuda" && module != "torch.storage") return std::nullopt;
  if (!name.ends_with(kSuffix)) return std::nullopt;
  const std::string_view element = name.substr(dot + 1, name.size() - dot - 1 - kSuffix.size());
  if (element == "Untyped" || element == "_Untyped") return DType::kUInt8;
  return find_dtype(&DTypeNames::storage, element);
}

}  // namespace sconce::archive
