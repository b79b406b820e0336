// What code can ask about a tensor, a shape, a dtype or a device without reading any data.
#include <algorithm>

#include "sconce/devices/prim/promotion.h"
#include "sconce/devices/tensors/tensor_encoding.h"
#include "sconce/ir/containers.h"
#include "sconce/runtime/ops/language/tables.h"
#include "sconce/runtime/ops/nested.h"

namespace sconce::ops {
namespace {

// Tensors.

absl::StatusOr<int64_t> along(Ints values, int64_t dim) {
  if (values.empty()) return out_of_range("dimension ", dim, " is out of range: there are none");
  SCONCE_ASSIGN_OR_RETURN(dim, wrap_dim(dim, std::ssize(values)));
  return values[dim];
}

Shape sizes(AnyTensor x) { return to_shape(x.sizes()); }
Shape strides(AnyTensor x) { return to_shape(x.strides()); }
absl::StatusOr<int64_t> size(AnyTensor x, int64_t dim) { return along(x.sizes(), dim); }
absl::StatusOr<int64_t> stride(AnyTensor x, int64_t dim) { return along(x.strides(), dim); }

absl::StatusOr<int64_t> length(AnyTensor x) {
  SCONCE_REQUIRE(x.dim() > 0, "a 0-dimensional tensor has no len()");
  return x.size(0);
}

int64_t rank(AnyTensor x) { return x.dim(); }
int64_t numel(AnyTensor x) { return x.numel(); }
int64_t storage_offset(AnyTensor x) { return x.storage_offset(); }
int64_t dtype(AnyTensor x) { return static_cast<int64_t>(x.dtype()); }
int64_t layout(AnyTensor x) { return static_cast<int64_t>(x.layout()); }
int64_t item_size(AnyTensor x) { return static_cast<int64_t>(element_size(x.dtype())); }
uint64_t byte_count(AnyTensor x) { return x.numel() * element_size(x.dtype()); }
int64_t version(AnyTensor x) { return x.storage()->version(); }
int64_t device_index(AnyTensor x) { return x.device().index(); }
Device device(AnyTensor x) { return x.device(); }

bool is_contiguous(AnyTensor x, MemoryFormat format) {
  return !x.is_sparse() && is_contiguous_as(x, format);
}
bool has_dense_strides(AnyTensor x) { return !x.is_sparse() && is_dense(x); }
bool is_same_size(AnyTensor a, AnyTensor b) { return a.sizes() == b.sizes(); }
bool is_set_to(AnyTensor a, AnyTensor b) {
  return a.storage() == b.storage() && a.storage_offset() == b.storage_offset() &&
         a.sizes() == b.sizes() && a.strides() == b.strides();
}

bool is_signed(DType dtype) {
  constexpr DType kUnsigned[] = {DType::kBool,   DType::kUInt8,  DType::kUInt16,
                                 DType::kUInt32, DType::kUInt64, DType::kFloat8E8M0FNU};
  return std::find(std::begin(kUnsigned), std::end(kUnsigned), dtype) == std::end(kUnsigned);
}

template <bool (*kTest)(DType)>
bool dtype_is(AnyTensor x) {
  return kTest(x.dtype());
}

template <Layout kLayout>
bool layout_is(AnyTensor x) {
  return x.layout() == kLayout;
}

bool has_ragged_items(AnyTensor x) { return is_nested(x); }
bool is_compressed(AnyTensor x) { return x.is_sparse() && x.layout() != Layout::kSparseCoo; }

// A string literal as a template argument.
struct DeviceType {
  template <size_t N>
  constexpr DeviceType(const char (&text)[N]) {  // NOLINT: implicit on purpose.
    std::copy_n(text, N, name);
  }
  char name[8] = {};
};

template <DeviceType kType>
bool device_is(AnyTensor x) {
  return x.device().type() == kType.name;
}

bool never() { return false; }
bool always() { return true; }
int64_t zero() { return 0; }
void nothing() {}

absl::Status assert_metadata(AnyTensor x, OptionalInts sizes, OptionalInts strides,
                             const std::optional<DType>& dtype, const std::optional<Device>& device,
                             const std::optional<Layout>& layout) {
  SCONCE_REQUIRE((!sizes || x.sizes() == Ints(*sizes)) &&
                     (!strides || x.strides() == Ints(*strides)) &&
                     dtype.value_or(x.dtype()) == x.dtype() &&
                     device.value_or(x.device()).has_type_of(x.device()) &&
                     layout.value_or(x.layout()) == x.layout(),
                 x, " is not what the model asserts it to be");
  return absl::OkStatus();
}

// Shapes.

absl::StatusOr<Shape> broadcast(Ints a, Ints b) { return broadcast_shapes(a, b); }

Value size_if_not_equal(const Value& own, Ints other) {
  return Ints(Unbox<Shape>::get(own)) == other ? Value() : own;
}

absl::StatusOr<Shape> list_with_default(ir::List& wanted, Ints defaults) {
  const size_t count = wanted.items.size();
  SCONCE_REQUIRE(defaults.size() > count, "the input needs at least ", count + 1, " dimensions");
  Shape chosen = to_shape(defaults.last(count));
  for (size_t i = 0; i < count; ++i) {
    if (wanted.items[i].is_int()) chosen[i] = wanted.items[i].as_int();
  }
  return chosen;
}

// The call has already made a list of a single int.
Shape same_list(Ints values) { return to_shape(values); }

// Dtypes.

absl::StatusOr<DType> result_type(const Value& a, const Value& b) {
  Promotion promotion;
  for (const Value* operand : {&a, &b}) {
    if (!operand->is_tensor() && !operand->is_number()) return wrong_arguments();
    operand->is_tensor() ? promotion.add(operand->as_tensor())
                         : promotion.add(operand->as_scalar());
  }
  return promotion.result();
}

DType autocast_dtype(std::string_view device_type) {
  return device_type == "cpu" ? DType::kBFloat16 : DType::kFloat16;
}

// Devices.

absl::StatusOr<Device> device_with_index(std::string_view type, int64_t index) {
  SCONCE_ASSIGN_OR_RETURN(const Device parsed, Device::parse(type));
  SCONCE_REQUIRE(!parsed.has_index(), "the device ", parsed, " has an index already");
  return parsed.with_index(index);
}

std::string_view type_of_device(Device device) { return device.type(); }
Value index_of_device(Device device) { return device.has_index() ? device.index() : Value(); }

constexpr OpDef kOps[] = {
    define_op<size>("aten::size.int(Tensor self, int dim) -> int"),
    define_op<sizes>("aten::size(Tensor self) -> int[]"),
    define_op<stride>("aten::stride.int(Tensor self, int dim) -> int"),
    define_op<strides>("aten::stride(Tensor self) -> int[]"),
    define_op<length>("aten::len.Tensor(Tensor t) -> int"),
    define_op<rank>("aten::dim(Tensor self) -> int"),
    define_op<numel>("aten::numel(Tensor self) -> int"),
    define_op<storage_offset>("aten::storage_offset(Tensor self) -> int", Sees::kStorage),
    define_op<item_size>("aten::element_size(Tensor self) -> int"),
    define_op<byte_count>("prim::nbytes(Tensor a) -> int"),
    define_op<dtype>("prim::dtype(Tensor a) -> int"),
    define_op<layout>("prim::layout(Tensor a) -> Layout"),
    define_op<device>("prim::device(Tensor a) -> Device"),
    define_op<device_index>("aten::get_device(Tensor self) -> int"),
    define_op<version>("aten::_version(Tensor self) -> int", Sees::kProcess),
    define_alias("prim::shape", "aten::size"),
    define_alias("prim::ndim", "aten::dim"),
    define_alias("prim::itemsize", "aten::element_size"),
    define_alias("aten::sym_size", "aten::size"),
    define_alias("aten::sym_stride", "aten::stride"),
    define_alias("aten::sym_numel", "aten::numel"),
    define_alias("aten::sym_storage_offset", "aten::storage_offset"),
    define_alias("aten::sym_is_contiguous", "aten::is_contiguous"),

    define_op<is_contiguous>(
        "aten::is_contiguous(Tensor self, MemoryFormat memory_format=0) -> bool"),
    define_op<has_dense_strides>("aten::is_non_overlapping_and_dense(Tensor self) -> bool"),
    define_op<is_same_size>("aten::is_same_size(Tensor self, Tensor other) -> bool"),
    define_op<is_set_to>("aten::is_set_to(Tensor self, Tensor tensor) -> bool", Sees::kStorage),
    define_op<dtype_is<is_floating>>("aten::is_floating_point(Tensor self) -> bool"),
    define_op<dtype_is<is_complex>>("aten::is_complex(Tensor self) -> bool"),
    define_op<dtype_is<is_signed>>("aten::is_signed(Tensor self) -> bool"),
    define_op<dtype_is<is_quantized>>("prim::is_quantized(Tensor a) -> bool"),
    define_op<layout_is<Layout::kSparseCoo>>("prim::is_sparse(Tensor a) -> bool"),
    define_op<has_ragged_items>("prim::is_nested(Tensor a) -> bool"),
    define_op<is_compressed>("prim::is_sparse_csr(Tensor a) -> bool"),
    define_op<device_is<"cpu">>("prim::is_cpu(Tensor a) -> bool"),
    define_op<device_is<"cuda">>("prim::is_cuda(Tensor a) -> bool"),
    define_op<device_is<"meta">>("prim::is_meta(Tensor a) -> bool"),
    define_op<device_is<"xpu">>("prim::is_xpu(Tensor a) -> bool"),
    define_op<device_is<"mps">>("prim::is_mps(Tensor a) -> bool"),
    define_op<device_is<"mtia">>("prim::is_mtia(Tensor a) -> bool"),
    define_op<device_is<"xla">>("prim::is_xla(Tensor a) -> bool"),
    define_op<device_is<"ipu">>("prim::is_ipu(Tensor a) -> bool"),
    define_op<device_is<"maia">>("prim::is_maia(Tensor a) -> bool"),
    define_op<device_is<"vulkan">>("prim::is_vulkan(Tensor a) -> bool"),
    define_op<assert_metadata>(
        "aten::_assert_tensor_metadata(Tensor a, int[]? size=None, int[]? stride=None, "
        "ScalarType? dtype=None, *, Device? device=None, Layout? layout=None) -> ()"),

    // Kinds of tensor and of library that Sconce does not have.
    define_op<never>("prim::is_mkldnn(Tensor a) -> bool"),
    define_op<never>("aten::is_conj(Tensor self) -> bool"),
    define_op<never>("aten::is_neg(Tensor self) -> bool"),
    define_op<never>("aten::is_inference(Tensor self) -> bool"),
    define_op<never>("aten::is_distributed(Tensor self) -> bool"),
    define_op<never>("aten::is_pinned(Tensor self, Device? device=None) -> bool"),
    define_op<never>("aten::_is_zerotensor(Tensor self) -> bool"),
    define_op<never>("aten::cudnn_is_acceptable(Tensor self) -> bool"),
    define_op<never>("aten::_use_cudnn_rnn_flatten_weight() -> bool"),
    define_op<never>("aten::_nnpack_available() -> bool"),
    define_op<never>("aten::is_vulkan_available() -> bool"),
    define_op<never>("aten::has_torch_function(...) -> bool"),
    define_op<nothing>("prim::name(Tensor a) -> str?"),

    define_op<zero>("aten::output_nr(Tensor self) -> int"),

    // Inside an autocast block, the interpreter answers the first two.
    define_op<never>("aten::is_autocast_enabled(str? device_type=None) -> bool"),
    define_op<never>("aten::is_autocast_cpu_enabled() -> bool"),
    define_op<autocast_dtype>("aten::get_autocast_dtype(str device_type) -> ScalarType"),

    define_op<always>("aten::is_scripting() -> bool"),
    define_op<never>("aten::_get_tracing_state() -> bool"),

    define_op<broadcast>("aten::_infer_size(int[] a, int[] b) -> int[]"),
    define_op<size_if_not_equal>(
        "aten::_size_if_not_equal(int[] self_size, int[] other_size) -> int[]?"),
    define_op<list_with_default>(
        "aten::list_with_default(int[] out_size, int[] defaults) -> int[]"),
    define_op<list_with_default>(
        "aten::list_with_default.optional(int?[] out_size, int[] defaults) -> int[]"),
    define_op<same_list>("aten::_single(int[1] x) -> int[]"),
    define_op<same_list>("aten::_pair(int[2] x) -> int[]"),
    define_op<same_list>("aten::_triple(int[3] x) -> int[]"),
    define_op<same_list>("aten::_quadruple(int[4] x) -> int[]"),
    define_op<nothing>("aten::_assert_int_or_pair(int[] vals, str name, str message) -> ()"),

    define_op<result_type>("aten::result_type(Union(Tensor, Scalar, bool) tensor, Union(Tensor, "
                           "Scalar, bool) other) -> ScalarType"),
    define_op<promote_types>(
        "aten::promote_types(ScalarType type1, ScalarType type2) -> ScalarType"),
    define_op<can_cast>("aten::can_cast(ScalarType from_, ScalarType to) -> bool"),

    define_op<Device::parse>("aten::device(str a) -> Device"),
    define_op<device_with_index>("aten::device.with_index(str type, int index) -> Device"),
    define_op<type_of_device>("prim::type(Device self) -> str"),
    define_op<index_of_device>("prim::index(Device self) -> int?"),
};

}  // namespace

OpDefs property_ops() { return kOps; }

}  // namespace sconce::ops
