#include "sconce/tests/robustness/fuzz/arguments.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "sconce/devices/status.h"
#include "sconce/devices/tensors/tensor_encoding.h"
#include "sconce/ir/containers.h"

namespace sconce::test {
namespace {

using ir::TypeKind;

constexpr int64_t kVast = int64_t{1} << 40;
constexpr int64_t kSmall[] = {1, 0, 2, 1, 0, -1, 3, 2, 1, -2, 4, 6};
constexpr int64_t kExtreme[] = {
    INT64_MAX, INT64_MIN, INT64_MAX - 1, INT64_MIN + 1, INT32_MAX, INT32_MIN,
    1LL << 32, 1LL << 62, -(1LL << 62),  1LL << 40,     33,        -7,
    65536,     11};
constexpr double kReals[] = {0.5, 1, 0, 2, -1, 1e-5, 0.1, 3, 1e300, -1e300, 1e18, NAN, INFINITY};
constexpr int64_t kSizes[] = {2, 3, 1, 2, 4, 3, 2, 1, 4, 0, 8, 17};
constexpr DType kDTypes[] = {
    DType::kFloat32, DType::kFloat32,  DType::kFloat32,    DType::kFloat32,   DType::kFloat32,
    DType::kFloat32, DType::kFloat64,  DType::kInt64,      DType::kInt64,     DType::kInt32,
    DType::kBool,    DType::kUInt8,    DType::kInt8,       DType::kFloat16,   DType::kBFloat16,
    DType::kUInt64,  DType::kQUInt8,   DType::kQInt8,      DType::kComplex64, DType::kComplex32,
    DType::kQInt32,  DType::kQUInt4x2, DType::kFloat8E5M2, DType::kComplex128};
constexpr const char* kWords[] = {
    "",      "sum",   "mean",   "amax",  "max",      "prod",    "none",      "tanh",
    "floor", "trunc", "same",   "valid", "constant", "reflect", "linear",    "circular",
    "ortho", "fro",   "nuc",    "L",     "reduced",  "left",    "ij",        "add",
    "cpu",   "{} {}", "%s %5d", "a b\n", "ii->i",    "...i,i",  "ij,jk->ik", "\xff\xc3"};

bool has_any(std::string_view name, std::initializer_list<std::string_view> parts) {
  return std::any_of(parts.begin(), parts.end(),
                     [name](std::string_view part) { return name.find(part) != name.npos; });
}

}  // namespace

ArgumentMaker::ArgumentMaker(std::string_view bytes)
    : bytes_(bytes), usual_sizes_(shape()), usual_dtype_(pick(kDTypes)), is_meta_(one_in(16)) {
  if (one_in(3)) std::fill(usual_sizes_.begin(), usual_sizes_.end(), pick(kSizes) % 5);
}

size_t ArgumentMaker::below(size_t count) {
  if (bytes_.empty()) return 0;
  const auto byte = static_cast<uint8_t>(bytes_[0]);
  bytes_.remove_prefix(1);
  return byte % count;
}

int64_t ArgumentMaker::integer() { return one_in(6) ? pick(kExtreme) : pick(kSmall); }
double ArgumentMaker::real() { return pick(kReals); }
DType ArgumentMaker::dtype() { return one_in(10) ? pick(kDTypes) : usual_dtype_; }

Shape ArgumentMaker::shape() {
  constexpr size_t kRanks[] = {2, 1, 2, 3, 4, 4, 3, 0, 5};
  Shape sizes(pick(kRanks));
  for (int64_t& size : sizes) size = sizes.size() > 3 ? pick(kSizes) % 5 : pick(kSizes);
  // A tensor can have such a size and cost nothing if it is broadcast, or has no elements.
  const size_t form = sizes.size() > 1 ? below(32) : 0;
  if (form >= 30) sizes[below(sizes.size())] = kVast;
  if (form == 31) *std::min_element(sizes.begin(), sizes.end()) = 0;
  return sizes;
}

absl::StatusOr<Tensor> ArgumentMaker::strided(const Shape& sizes, DType dtype) {
  Shape stored = sizes;
  std::replace(stored.begin(), stored.end(), kVast, int64_t{1});
  SCONCE_ASSIGN_OR_RETURN(const int64_t count, count_elements(stored));
  SCONCE_REQUIRE(count <= 1 << 14, "it would be slow");
  Shape strides = contiguous_strides(stored);
  const size_t order = below(8);
  if (order == 5) {
    strides = contiguous_strides(Shape(stored.rbegin(), stored.rend()));
    std::reverse(strides.begin(), strides.end());
  }
  if (order == 6 && !strides.empty()) strides[below(strides.size())] = 0;
  const int64_t step = order == 7 ? 2 : 1;
  for (size_t d = 0; d < sizes.size(); ++d) strides[d] *= sizes[d] == kVast ? 0 : step;

  SCONCE_ASSIGN_OR_RETURN(const Tensor flat, Tensor::empty({count * step + step - 1}, dtype));
  const size_t width = element_size(dtype);
  const size_t pattern = below(5);
  const int64_t wild_at = one_in(4) ? static_cast<int64_t>(below(4)) : -1;
  const Scalar wild = is_floating(dtype) ? Scalar(real()) : Scalar(pick(kExtreme));
  for (int64_t i = 0; i < flat.numel(); ++i) {
    char* element = static_cast<char*>(flat.raw_data()) + i * width;
    const int64_t patterns[] = {i % 2, i, 0, 1, 2 - i % 4};
    std::memset(element, 0, width);
    if (has_arithmetic(dtype))
      (i == wild_at ? wild : Scalar(patterns[pattern])).store(dtype, element);
  }
  const Ref<Storage> storage = is_meta_ ? Storage::meta(flat.storage()->size()) : flat.storage();
  SCONCE_ASSIGN_OR_RETURN(Tensor view, Tensor::view_of(storage, dtype, sizes, strides, step - 1));
  if (!is_quantized(dtype)) return view;
  Encoding encoding;
  encoding.scale = real();
  encoding.zero_point = integer();
  return with_encoding(view, encoding);
}

absl::StatusOr<Tensor> ArgumentMaker::sparse(const Shape& sizes) {
  const int64_t stored = pick(kSizes);
  const bool is_coo = sizes.size() != 2 || one_in(2);
  const std::vector<Shape> index_sizes = is_coo ? std::vector<Shape>{{std::ssize(sizes), stored}}
                                                : std::vector<Shape>{{sizes[0] + 1}, {stored}};
  std::vector<Tensor> parts;
  for (const Shape& each : index_sizes) {
    SCONCE_ASSIGN_OR_RETURN(parts.emplace_back(), strided(each, DType::kInt64));
  }
  SCONCE_ASSIGN_OR_RETURN(parts.emplace_back(), strided({stored}, dtype()));
  return make_sparse(is_coo ? Layout::kSparseCoo : Layout::kSparseCsr, sizes, parts, one_in(2));
}

absl::StatusOr<Tensor> ArgumentMaker::tensor(std::string_view name) {
  const bool is_index = has_any(name, {"ind", "target", "offsets", "length", "sizes", "pivots"});
  const bool is_vector = is_index || has_any(name, {"weight", "bias", "running", "scale", "zero"});
  Shape sizes = usual_sizes_;
  const size_t form = below(8);
  if (form == 7) sizes = shape();
  if (form == 6 && !sizes.empty()) sizes[below(sizes.size())] = pick(kSizes);
  if (!sizes.empty() && (form == 5 || (is_vector && form < 3)))
    sizes = {sizes[below(sizes.size())] % 32};
  if (one_in(16)) return sparse(sizes);
  if (one_in(8) || !(is_index || has_any(name, {"mask", "condition"})))
    return strided(sizes, dtype());
  return strided(sizes, is_index ? DType::kInt64 : DType::kBool);
}

Value ArgumentMaker::of_type(const ir::Type& type, const ir::Parameter& parameter) {
  constexpr TypeKind kSimple[] = {TypeKind::kInt,    TypeKind::kTensor, TypeKind::kFloat,
                                  TypeKind::kString, TypeKind::kBool,   TypeKind::kNone,
                                  TypeKind::kComplex};
  const auto any = [&](size_t kinds) {
    return of_type(*ir::simple_type(kSimple[below(kinds)]), parameter);
  };
  if (one_in(128)) return one_in(3) ? Value::list({any(7), any(7)}) : any(7);
  std::vector<Value> items;
  switch (type.kind) {
    case TypeKind::kNone:
      return {};
    case TypeKind::kBool:
      return one_in(2);
    case TypeKind::kInt:
      return parameter.name == "dtype" ? static_cast<int64_t>(dtype()) : integer();
    case TypeKind::kFloat:
      return real();
    case TypeKind::kComplex:
      return Scalar::complex(real(), 1);
    case TypeKind::kNumber:
      return one_in(2) ? Value(real()) : Value(integer());
    case TypeKind::kString:
      return pick(kWords);
    case TypeKind::kDevice:
      return one_in(4) ? Device::meta() : Device::cpu();
    case TypeKind::kTensor:
      return tensor(parameter.name).value_or(Tensor());
    case TypeKind::kUnion:
      return of_type(*type.children[below(type.children.size())], parameter);
    case TypeKind::kList:
      items.resize(parameter.list_size > 0 && !one_in(8) ? parameter.list_size
                                                         : (below(5) + 2) % 5);
      for (Value& item : items) item = of_type(*type.children[0], parameter);
      if (has_any(parameter.name, {"shape"}) && one_in(2))
        items = {usual_sizes_.begin(), usual_sizes_.end()};
      return ir::make_list(ir::TypePtr(type.children[0]), std::move(items));
    case TypeKind::kTuple:
      for (const ir::TypePtr& child : type.children) items.push_back(of_type(*child, parameter));
      return Value::tuple(std::move(items));
    case TypeKind::kDict:
      return Value::dict({{any(4), any(4)}, {any(4), any(4)}});
    case TypeKind::kClass: {  // Packed weights, whose state is whatever the file holds.
      const Value object = ir::make_object(ir::builtin_class(type.name));
      object.as_object()->slots[0] = Value::tuple({any(2), any(6), any(6)});
      return object;
    }
    default:
      return any(4);
  }
}

Value ArgumentMaker::make(const ir::Parameter& parameter) {
  if (parameter.default_value && !one_in(2)) return *parameter.default_value;
  return of_type(*parameter.type, parameter);
}

}  // namespace sconce::test
