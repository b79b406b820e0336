// Tensors are printed as libtorch 2.10 does, down to its uneven indents.
#include "sconce/runtime/ops/language/text.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>

#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/view.h"
#include "sconce/devices/tensors/tensor_encoding.h"
#include "sconce/devices/tensors/tracking.h"
#include "sconce/ir/value_text.h"
#include "sconce/runtime/ops/language/tables.h"

namespace sconce::ops {
namespace {

using Numbers = absl::Span<const double>;

constexpr int64_t kUsualLine = 80;

std::string number_text(double number, std::chars_format format, std::optional<int> digits = {}) {
  char text[400];
  const std::to_chars_result result =
      digits ? std::to_chars(text, std::end(text), number, format, *digits)
             : std::to_chars(text, std::end(text), number, format);
  return {text, result.ptr};
}

// With the fewest digits that tell it from every other double.
std::string shortest_text(double number) {
  const double size = std::abs(number);
  const bool is_plain = size == 0 || (size >= 1e-4 && size < 1e16);
  return number_text(number, is_plain ? std::chars_format::fixed : std::chars_format::scientific);
}

// One notation for a whole vector or matrix, chosen from its least and its greatest magnitude.
class Notation {
 public:
  explicit Notation(Numbers numbers) {
    bool are_whole = true;
    double least = HUGE_VAL;
    double greatest = 0;
    for (const double number : numbers) {
      if (!std::isfinite(number)) continue;
      are_whole = are_whole && number == std::ceil(number);
      least = std::min(least, std::abs(number));
      greatest = std::max(greatest, std::abs(number));
    }
    const int low = digits_before_point(std::min(least, greatest));
    const int high = digits_before_point(greatest);
    if (are_whole && high <= 9) {
      format_ = std::chars_format::general;
      width = high + 1;
    } else if (are_whole || high - low > 4) {
      format_ = std::chars_format::scientific;
      width = !are_whole && std::max(std::abs(low), std::abs(high)) > 99 ? 12 : 11;
    } else if (high > 5 || high < 0) {
      scale = std::pow(10.0, high - 1);
    } else {
      width = std::max(high, 1) + 6;
    }
  }

  std::string padded(double number) const {
    const std::string text =
        number_text(number / scale, format_, format_ == std::chars_format::general ? 6 : 4);
    return std::string(width - std::min(width, text.size()), ' ') + text;
  }
  std::string heading() const { return scale == 1 ? "" : shortest_text(scale) + " *\n"; }

  size_t width = 7;
  double scale = 1;

 private:
  static int digits_before_point(double size) {
    return size == 0 ? 1 : static_cast<int>(std::floor(std::log10(size))) + 1;
  }

  std::chars_format format_ = std::chars_format::fixed;
};

std::string matrix_text(Numbers numbers, size_t columns, size_t line, size_t indent) {
  const Notation notation(numbers);
  const bool is_scaled = notation.scale != 1;
  const std::string margin(indent, ' ');
  const size_t fitting =
      std::max<size_t>((line - std::min(line, indent)) / (notation.width + 1), 1);
  std::string text;
  for (size_t first = 0; first < columns; first += fitting) {
    const size_t end = std::min(first + fitting, columns);
    if (first > 0) text += '\n';
    if (fitting < columns) {
      text += "Columns " + concat(first + 1) + " to " + concat(end) + margin;
    }
    if (is_scaled) text += notation.heading() + margin;
    for (size_t row = 0; row < numbers.size(); row += columns) {
      if (row > 0) text += is_scaled ? margin + ' ' : margin;
      for (size_t i = first; i < end; ++i) {
        text += notation.padded(numbers[row + i]) + (i + 1 < end ? ' ' : '\n');
      }
    }
  }
  return text;
}

std::string elements_text(Numbers numbers, Ints shape, size_t line) {
  if (numbers.empty()) return "";
  if (shape.empty()) return shortest_text(numbers[0]) + '\n';
  if (shape.size() == 2) return matrix_text(numbers, shape[1], line, 0);
  std::string text;
  if (shape.size() == 1) {
    const Notation notation(numbers);
    for (const double number : numbers) text += notation.padded(number) + '\n';
    return notation.heading() + text;
  }
  const size_t area = shape[shape.size() - 2] * shape.back();
  for (size_t matrix = 0; matrix < numbers.size() / area; ++matrix) {
    std::string position;
    size_t start = 0;
    for (size_t d = 0, rest = matrix; d + 2 < shape.size(); rest /= shape[d++]) {
      position += concat(rest % shape[d] + 1) + ",";  // The first index runs fastest.
      start = start * shape[d] + rest % shape[d];
    }
    text += (matrix > 0 ? "\n(" : "(") + position + ".,.) = \n";
    text += matrix_text(numbers.subspan(start * area, area), shape.back(), line, 1);
  }
  return text;
}

std::string_view name_in_libtorch(DType dtype) {
  constexpr std::string_view kNames[] = {
      "Byte",  "Char",   "Short",       "Int",          "Long",          "Half",
      "Float", "Double", "ComplexHalf", "ComplexFloat", "ComplexDouble", "Bool",
      "QInt8", "QUInt8", "QInt32",      "BFloat16"};
  constexpr std::string_view kUnsignedNames[] = {"UInt16", "UInt32", "UInt64"};
  const auto code = static_cast<size_t>(dtype);
  const size_t unsigned_code = code - static_cast<size_t>(DType::kUInt16);
  if (unsigned_code < std::size(kUnsignedNames)) return kUnsignedNames[unsigned_code];
  return code < std::size(kNames) ? kNames[code] : "Undefined";
}

// Such as "CPUFloatType". The text that a model makes does not change when it is moved to a
// plug-in.
std::string type_text(const Tensor& x) {
  return concat(x.layout() == Layout::kSparseCoo ? "Sparse"
                : x.is_sparse()                  ? "SparseCsr"
                                                 : "",
                is_quantized(x.dtype()) ? "Quantized" : "",
                x.device().type() == "cuda" ? "CUDA" : "CPU", name_in_libtorch(x.dtype()), "Type");
}

absl::StatusOr<std::string> scheme_text(Context& context, const Encoding& scheme, int64_t line) {
  if (scheme.axis < 0) {
    return concat(", qscheme: per_tensor_affine, scale: ", shortest_text(scheme.scale),
                  ", zero_point: ", scheme.zero_point);
  }
  SCONCE_ASSIGN_OR_RETURN(const std::string scales,
                          tensor_text(context, scheme.parts[0], {}, line));
  SCONCE_ASSIGN_OR_RETURN(const std::string zero_points,
                          tensor_text(context, scheme.parts[1], {}, line));
  return concat(", qscheme: per_channel_affine, scales: ", scales, ", zero_points: ", zero_points,
                ", axis: ", scheme.axis);
}

}  // namespace

absl::StatusOr<Tensor> real_values(Context& context, const Tensor& x) {
  const Encoding* scheme = encoding_of(x);
  if (scheme == nullptr || x.dtype() < DType::kQInt8 || x.dtype() > DType::kQInt32) return x;
  const DType stored = x.dtype() == DType::kQInt8    ? DType::kInt8
                       : x.dtype() == DType::kQUInt8 ? DType::kUInt8
                                                     : DType::kInt32;
  SCONCE_ASSIGN_OR_RETURN(
      const Tensor integers,
      prim::reinterpret(context, x, stored, x.sizes(), x.strides(), x.storage_offset()));
  Expr scale = scheme->scale;
  Expr zero_point = scheme->zero_point;
  if (scheme->axis >= 0) {
    Shape sizes(x.dim(), 1);
    sizes[scheme->axis] = -1;
    SCONCE_ASSIGN_OR_RETURN(scale, prim::reshape(context, scheme->parts[0], sizes));
    SCONCE_ASSIGN_OR_RETURN(zero_point, prim::reshape(context, scheme->parts[1], sizes));
  }
  return prim::evaluate(context, ((integers - zero_point) * scale).computed_in(DType::kFloat32));
}

absl::StatusOr<std::string> tensor_text(Context& context, const Tensor& x, const Tensor& dense,
                                        int64_t line) {
  if (x.is_meta()) return to_string(x);
  if (x.layout() == Layout::kSparseCoo) {
    SCONCE_ASSIGN_OR_RETURN(const std::string indices,
                            tensor_text(context, encoding_of(x)->parts[0], {}, line));
    SCONCE_ASSIGN_OR_RETURN(const std::string values,
                            tensor_text(context, encoding_of(x)->parts[1], {}, line));
    return concat("[ ", type_text(x), "{}\nindices:\n", indices, "\nvalues:\n", values, "\nsize:\n",
                  x.sizes(), "\n]");
  }
  constexpr double kLettersPerElement = 16;
  SCONCE_RETURN_IF_ERROR(
      check_length(static_cast<double>(x.numel()) * kLettersPerElement, kMaxStringLength));
  SCONCE_ASSIGN_OR_RETURN(Tensor plain,
                          real_values(context, detached(dense.defined() ? dense : x)));
  SCONCE_REQUIRE(Unbox<Tensor>::accepts(plain) && has_arithmetic(plain.dtype()), x,
                 " cannot be turned into text. Convert it to a plain tensor first");
  SCONCE_ASSIGN_OR_RETURN(
      plain, is_complex(plain.dtype()) ? prim::evaluate(context, prim::real(plain)) : plain);
  SCONCE_ASSIGN_OR_RETURN(plain, prim::read(context, plain, DType::kFloat64));
  std::vector<std::string> sizes;
  for (const int64_t size : x.sizes()) sizes.push_back(concat(size));
  SCONCE_ASSIGN_OR_RETURN(
      const std::string scheme,
      is_quantized(x.dtype()) ? scheme_text(context, *encoding_of(x), line) : std::string());
  return concat(elements_text(Numbers(plain.data<const double>(), plain.numel()), plain.sizes(),
                              std::max<int64_t>(line, 0)),
                "[ ", type_text(x), '{', join(sizes, ","), '}', scheme, " ]");
}

absl::StatusOr<std::string> text_of(Context& context, const Value& value) {
  absl::Status status;
  std::string text = ir::to_string(value, [&](const Tensor& x) {
    absl::StatusOr<std::string> shown =
        status.ok() ? tensor_text(context, x, {}, kUsualLine) : status;
    status = shown.status();
    return std::move(shown).value_or("");
  });
  if (!status.ok()) return status;
  return text;
}

}  // namespace sconce::ops
