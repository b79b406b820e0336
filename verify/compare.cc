#include "sconce/verify/compare.h"

#include <charconv>
#include <cmath>
#include <cstring>

#include "sconce/devices/status.h"
#include "sconce/devices/support/float_environment.h"
#include "sconce/devices/tensors/tensor_encoding.h"
#include "sconce/ir/containers.h"

namespace sconce::verify {
namespace {

double default_tolerance(DType dtype) {
  switch (dtype) {
    case DType::kFloat64:
    case DType::kComplex128:
      return 1e-9;
    case DType::kFloat32:
    case DType::kComplex64:
      return 2e-4;
    case DType::kFloat16:
    case DType::kComplex32:
      return 1e-2;
    case DType::kBFloat16:
      return 4e-2;
    default:
      return 0;
  }
}

double magnitude(Scalar x) {
  return x.is_complex() ? std::hypot(x.to_double(), x.imag()) : std::abs(x.to_double());
}

bool is_close(double got, double want, double bound) {
  if (std::isnan(want)) return std::isnan(got);
  return got == want || (std::isfinite(want) && std::abs(got - want) <= bound);
}

bool is_close(Scalar got, Scalar want, double tolerance, double rms) {
  if (want.is_int() || want.is_bool()) return got.to_int() == want.to_int();
  const double bound = tolerance * (rms + (std::isfinite(magnitude(want)) ? magnitude(want) : 0));
  return is_close(got.to_double(), want.to_double(), bound) &&
         is_close(got.imag(), want.imag(), bound);
}

// A copy on the host, in row-major order.
class Elements {
 public:
  static absl::StatusOr<Elements> of(const Tensor& x) {
    const auto width = static_cast<int64_t>(element_size(x.dtype()));
    SCONCE_ASSIGN_OR_RETURN(Tensor bytes, Tensor::empty({x.numel(), width}, DType::kUInt8));
    SCONCE_RETURN_IF_ERROR(x.copy_to(bytes.raw_data(), x.numel(), x.dtype()));
    // Elements that have no arithmetic are single bytes, and come as those.
    return Elements(std::move(bytes), has_arithmetic(x.dtype()) ? x.dtype() : DType::kUInt8);
  }

  int64_t size() const { return bytes_.size(0); }
  Scalar operator[](int64_t i) const { return Scalar::load(dtype_, data_ + i * bytes_.size(1)); }
  bool has_bytes_of(const Elements& other) const {
    return size() == 0 || std::memcmp(data_, other.data_, bytes_.numel()) == 0;
  }

 private:
  Elements(Tensor bytes, DType dtype)
      : bytes_(std::move(bytes)), data_(bytes_.data<const uint8_t>()), dtype_(dtype) {}

  Tensor bytes_;
  const uint8_t* data_;
  DType dtype_;
};

double root_mean_square(const Elements& elements) {
  double norm = 0;
  double count = 0;
  for (int64_t i = 0; i < elements.size(); ++i) {
    const double size = magnitude(elements[i]);
    if (!std::isfinite(size)) continue;
    norm = std::hypot(norm, size);
    ++count;
  }
  return count == 0 ? 0 : norm / std::sqrt(count);
}

// With no more digits than the dtype has.
std::string text_of(Scalar x, DType dtype) {
  if (!x.is_float() || dtype == DType::kFloat64) return to_string(Value(x));
  char digits[32];
  return {digits, std::to_chars(digits, std::end(digits), static_cast<float>(x.to_double())).ptr};
}

absl::Status compare_elements(const Tensor& got, const Tensor& want, double tolerance) {
  SCONCE_ASSIGN_OR_RETURN(const Elements mine, Elements::of(got));
  SCONCE_ASSIGN_OR_RETURN(const Elements theirs, Elements::of(want));
  if (mine.has_bytes_of(theirs)) return absl::OkStatus();
  const double rms = root_mean_square(theirs);
  const bool counts_steps = is_quantized(want.dtype());
  int64_t first = 0;
  int64_t wrong = 0;
  for (int64_t i = mine.size(); i-- > 0;) {
    if (counts_steps ? is_close(mine[i].to_double(), theirs[i].to_double(), tolerance)
                     : is_close(mine[i], theirs[i], tolerance, rms)) {
      continue;
    }
    first = i;
    ++wrong;
  }
  SCONCE_REQUIRE(wrong == 0, "element ", first, " of ", got, " is ",
                 text_of(mine[first], got.dtype()), ", not ", text_of(theirs[first], got.dtype()),
                 " (", wrong, " of ", mine.size(), " differ)");
  return absl::OkStatus();
}

absl::Status compare_encodings(const Encoding& got, const Encoding& want, Comparison how) {
  SCONCE_REQUIRE(is_close(got.scale, want.scale, 1e-6 * want.scale) &&
                     got.zero_point == want.zero_point && got.axis == want.axis,
                 "scale, zero point and axis are ", got.scale, ", ", got.zero_point, ", ", got.axis,
                 ", not ", want.scale, ", ", want.zero_point, ", ", want.axis);
  SCONCE_REQUIRE(got.parts.size() == want.parts.size(), "the encodings differ");
  how.strides = false;
  for (size_t i = 0; i < got.parts.size(); ++i) {
    SCONCE_RETURN_IF_ERROR(compare_tensors(got.parts[i], want.parts[i], how));
  }
  return absl::OkStatus();
}

// The stride of a dimension with one index, or of a tensor with no elements, means nothing.
bool same_strides(const Tensor& got, const Tensor& want) {
  for (int64_t d = 0; d < got.dim() && got.numel() > 0; ++d) {
    if (got.size(d) > 1 && got.stride(d) != want.stride(d)) return false;
  }
  return true;
}

std::string brief(const Value& value) { return to_string(value).substr(0, 400); }

absl::Status compare_at(const Value& got, const Value& want, const Value& place,
                        const Comparison& how) {
  const absl::Status status = compare_values(got, want, how);
  return status.ok() ? status : annotate(status, concat("[", place, "] "));
}

void add_tensors(const Value& value, int depth, std::vector<Tensor>& found) {
  if (value.is_tensor()) found.push_back(value.as_tensor());
  if (depth == ir::kMaxValueDepth) return;
  for (const Value& item : value.items()) add_tensors(item, depth + 1, found);
  for (const auto& [key, item] : value.entries()) add_tensors(item, depth + 1, found);
}

}  // namespace

absl::Status compare_tensors(const Tensor& got, const Tensor& want, const Comparison& how) {
  const DefaultFloatEnvironment environment;
  SCONCE_REQUIRE(got.dtype() == want.dtype() && got.sizes() == want.sizes(), "got ", got, ", not ",
                 want);
  SCONCE_REQUIRE(got.layout() == want.layout(), "the layouts differ");
  SCONCE_REQUIRE(!how.strides || got.is_sparse() || same_strides(got, want), "the strides of ", got,
                 " are ", got.strides(), ", not ", want.strides());
  if (!how.values || (got.is_meta() && (how.allows_meta || want.is_meta())))
    return absl::OkStatus();
  SCONCE_REQUIRE(!got.is_meta() && !want.is_meta(), "got ", got, ", not ", want);
  if (want.is_sparse() || is_quantized(want.dtype())) {
    SCONCE_REQUIRE(encoding_of(got) != nullptr, got, " has no encoding");
    SCONCE_RETURN_IF_ERROR(compare_encodings(*encoding_of(got), *encoding_of(want), how));
  }
  if (want.is_sparse()) return absl::OkStatus();
  return compare_elements(got, want, how.tolerance.value_or(default_tolerance(want.dtype())));
}

absl::Status compare_values(const Value& got, const Value& want, const Comparison& how) {
  if (got.as_enum() != nullptr && want.as_enum() == nullptr) {
    return compare_values(got.as_enum()->value, want, how);
  }
  if (got.is_device() && want.is_device() && !how.devices) return absl::OkStatus();
  SCONCE_REQUIRE(got.kind() == want.kind() && got.items().size() == want.items().size() &&
                     got.entries().size() == want.entries().size(),
                 "got ", brief(got), ", not ", brief(want));
  if (want.is_tensor()) return compare_tensors(got.as_tensor(), want.as_tensor(), how);
  for (size_t i = 0; i < want.items().size(); ++i) {
    SCONCE_RETURN_IF_ERROR(compare_at(got.items()[i], want.items()[i], i, how));
  }
  for (size_t i = 0; i < want.entries().size(); ++i) {
    const auto& [key, value] = want.entries()[i];
    SCONCE_RETURN_IF_ERROR(compare_at(got.entries()[i].first, key, "keys", how));
    SCONCE_RETURN_IF_ERROR(compare_at(got.entries()[i].second, value, key, how));
  }
  if (want.is_list() || want.is_tuple() || want.is_dict()) return absl::OkStatus();
  // A float often comes from a float32 tensor.
  const double tolerance = how.tolerance.value_or(default_tolerance(DType::kFloat32));
  SCONCE_REQUIRE(want.is_number() ? is_close(got.as_scalar(), want.as_scalar(), tolerance, 0)
                                  : to_string(got) == to_string(want),
                 "got ", brief(got), ", not ", brief(want));
  return absl::OkStatus();
}

std::vector<Tensor> tensors_in(const Value& value) {
  std::vector<Tensor> found;
  add_tensors(value, 0, found);
  return found;
}

}  // namespace sconce::verify
