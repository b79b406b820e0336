// Prints a tensor as libtorch 2.10 does, down to its uneven indents.
#ifndef SCONCE_RUNTIME_TORCH_PRINTING_H_
#define SCONCE_RUNTIME_TORCH_PRINTING_H_

#include "sconce/runtime/torch/tensor.h"

namespace c10::bridge {

inline std::string text_of(double number, std::chars_format format, optional<int> digits = {}) {
  char text[400];
  const std::to_chars_result result =
      digits ? std::to_chars(text, std::end(text), number, format, *digits)
             : std::to_chars(text, std::end(text), number, format);
  return {text, result.ptr};
}

// With the fewest digits that tell it from every other double.
inline std::string shortest_text(double number) {
  const double size = std::abs(number);
  const bool is_plain = size == 0 || (size >= 1e-4 && size < 1e16);
  return text_of(number, is_plain ? std::chars_format::fixed : std::chars_format::scientific);
}

// One notation for a whole vector or matrix, chosen from its least and its greatest magnitude.
class Notation {
 public:
  explicit Notation(ArrayRef<double> numbers) {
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
        text_of(number / scale, format_, format_ == std::chars_format::general ? 6 : 4);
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

inline std::string matrix_text(ArrayRef<double> numbers, size_t columns, size_t line,
                               size_t indent) {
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
      text += "Columns " + std::to_string(first + 1) + " to " + std::to_string(end) + margin;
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

inline std::string elements_text(ArrayRef<double> numbers, IntArrayRef shape, size_t line) {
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
      position += std::to_string(rest % shape[d] + 1) + ",";  // The first index runs fastest.
      start = start * shape[d] + rest % shape[d];
    }
    text += (matrix > 0 ? "\n(" : "(") + position + ".,.) = \n";
    text += matrix_text(numbers.slice(start * area, area), shape.back(), line, 1);
  }
  return text;
}

inline std::string tensor_text(const at::Tensor& tensor, size_t line) {
  if (!tensor.defined()) return "[ Tensor (undefined) ]";
  if (tensor.is_sparse()) {
    return str("[ ", tensor.toString(), "{}\nindices:\n", tensor_text(tensor._indices(), line),
               "\nvalues:\n", tensor_text(tensor._values(), line), "\nsize:\n", tensor.sizes(),
               "\n]");
  }
  at::Tensor plain = tensor.is_quantized() ? tensor.dequantize() : tensor.detach();
  if (plain.layout() != kStrided) plain = plain.to_dense();
  if (plain.is_complex()) plain = call<at::Tensor>("aten::real", {plain});
  plain = plain.cpu().to(kDouble).contiguous();
  const ArrayRef<double> numbers(plain.const_data_ptr<double>(), plain.numel());
  std::string text = elements_text(numbers, tensor.sizes(), line) + "[ " + tensor.toString() + "{";
  for (int64_t d = 0; d < tensor.dim(); ++d)
    text += (d > 0 ? "," : "") + std::to_string(tensor.size(d));
  text += '}';
  if (tensor.is_quantized() && call<int64_t>("aten::qscheme", {tensor}) == 0) {
    text += str(", qscheme: per_tensor_affine, scale: ", shortest_text(tensor.q_scale()),
                ", zero_point: ", tensor.q_zero_point());
  } else if (tensor.is_quantized()) {
    text += str(
        ", qscheme: per_channel_affine, scales: ", tensor_text(tensor.q_per_channel_scales(), line),
        ", zero_points: ", tensor_text(tensor.q_per_channel_zero_points(), line),
        ", axis: ", tensor.q_per_channel_axis());
  }
  return text + " ]";
}

}  // namespace c10::bridge

namespace at {

// The stream's own precision and flags play no part.
inline std::ostream& print(std::ostream& out, const Tensor& tensor, int64_t line) {
  const std::string text = bridge::tensor_text(tensor, std::max<int64_t>(line, 0));
  return out.write(text.data(), static_cast<std::streamsize>(text.size()));
}
inline void print(const Tensor& tensor, int64_t line = 80) { print(std::cout, tensor, line); }
inline std::ostream& operator<<(std::ostream& out, const Tensor& tensor) {
  return print(out, tensor, 80);
}

}  // namespace at

#endif  // SCONCE_RUNTIME_TORCH_PRINTING_H_
