#include "sconce/tests/files/describe.h"

#include <cstdio>
#include <map>
#include <vector>

#include "sconce/devices/status.h"
#include "sconce/devices/tensors/tensor_encoding.h"

namespace sconce::test {
namespace {

std::string digits(double number, int count) {
  char text[32];
  std::snprintf(text, sizeof(text), "%.*g", count, number);
  return text;
}

std::string hex(char byte) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  return {kDigits[byte >> 4 & 15], kDigits[byte & 15]};
}

class Describer {
 public:
  explicit Describer(bool shows_storages) : shows_storages_(shows_storages) {}

  absl::StatusOr<std::string> run(const Value& value) {
    const std::string text = describe(value);
    SCONCE_RETURN_IF_ERROR(status_);
    return text;
  }

 private:
  std::string describe(const Value& value) {
    std::vector<std::string> items;
    for (const Value& item : value.items()) items.push_back(describe(item));
    for (const auto& [key, item] : value.entries()) {
      items.push_back(describe(key));
      items.back() += ": " + describe(item);
    }
    if (value.is_dict()) return concat('{', join(items, ", "), '}');
    if (value.is_list()) return concat('[', join(items, ", "), ']');
    if (value.is_tuple()) return concat('(', join(items, ", "), ')');
    if (value.is_tensor()) return describe_tensor(value.as_tensor());
    if (value.is_float()) return digits(value.as_float(), 17) + 'f';
    if (value.is_complex()) {
      const Scalar number = value.as_scalar();
      return concat("complex(", digits(number.to_double(), 17), ", ", digits(number.imag(), 17),
                    ')');
    }
    if (!value.is_string()) return to_string(value);
    std::string text;
    for (const char c : value.as_string()) text += c >= ' ' && c < 127 ? concat(c) : '%' + hex(c);
    return concat('\'', text, '\'');
  }

  std::string describe_tensor(const Tensor& tensor) {
    return concat('<', tensor.dtype(), tensor.sizes(),
                  shows_storages_ ? view(tensor) : elements(tensor), '>');
  }

  std::string elements(const Tensor& tensor) {
    const size_t width = element_size(tensor.dtype());
    std::vector<char> bytes(tensor.numel() * width);
    status_.Update(tensor.copy_to(bytes.data(), tensor.numel(), tensor.dtype()));
    std::string text;
    for (size_t at = 0; at < bytes.size(); at += width) {
      text += ' ' + digits(Scalar::load(tensor.dtype(), &bytes[at]).to_double() + 0.0, 5);
    }
    return text;
  }

  std::string view(const Tensor& tensor) {
    std::string text = tensor.requires_grad() ? " grad" : "";
    if (tensor.is_sparse()) {
      text += concat(" layout ", static_cast<int>(tensor.layout()));
    } else {
      text += concat(' ', tensor.strides(), '+', tensor.storage_offset(), ' ',
                     bytes(*tensor.storage()));
    }
    const Encoding* encoding = encoding_of(tensor);
    if (encoding == nullptr) return text;
    text += concat(encoding->conjugate ? " conj" : "", encoding->negate ? " neg" : "");
    if (encoding->axis >= 0) {
      text += concat(" axis ", encoding->axis);
    } else if (is_quantized(tensor.dtype())) {
      text += concat(" scale ", digits(encoding->scale, 6), " zero ", encoding->zero_point);
    }
    for (const Tensor& part : encoding->parts) text += ' ' + describe_tensor(part);
    return text;
  }

  std::string bytes(const Storage& storage) {
    if (storage.device().is_meta()) return "meta";
    const auto [entry, is_new] = numbers_.emplace(&storage, numbers_.size());
    if (!is_new) return concat('#', entry->second);
    std::string data(storage.size(), '\0');
    status_.Update(storage.read(0, data.data(), data.size()));
    std::string text = concat('#', entry->second, ' ', storage.device(), ' ');
    for (const char byte : data) text += hex(byte);
    return text;
  }

  const bool shows_storages_;
  std::map<const Storage*, size_t> numbers_;
  absl::Status status_;
};

}  // namespace

absl::StatusOr<std::string> describe_storages(const Value& value) {
  return Describer(true).run(value);
}

absl::StatusOr<std::string> describe_elements(const Value& value) {
  return Describer(false).run(value);
}

}  // namespace sconce::test
