#include "sconce/ir/value_text.h"

#include <charconv>
#include <cmath>

#include "sconce/devices/status.h"
#include "sconce/devices/support/guest.h"
#include "sconce/ir/containers.h"

namespace sconce {
namespace {

using Show = absl::FunctionRef<std::string(const Tensor&)>;

// Containers can hold themselves, and can share so much that their text would have no end.
constexpr int kMaxDepth = 32;
constexpr size_t kMaxLength = size_t{1} << 26;

// TorchScript writes whole numbers as "2." and the rest with seventeen digits.
std::string float_text(double value) {
  if (std::isnan(value)) return "nan";
  if (value == std::trunc(value) && std::abs(value) < 1e10) {
    return concat(value == 0 && std::signbit(value) ? "-" : "", static_cast<int64_t>(value), ".");
  }
  char digits[32];
  return {digits,
          std::to_chars(digits, std::end(digits), value, std::chars_format::general, 17).ptr};
}

void append(const Value& value, int depth, Show show, std::string& out);

void append_items(const Value& value, int depth, Show show, std::string& out) {
  const ir::Type* named = value.is_tuple() ? value.as_tuple()->named_type.get() : nullptr;
  if (named != nullptr) out += named->name.substr(named->name.rfind('.') + 1);
  out += value.is_list() ? "[" : "(";
  for (size_t i = 0; i < value.items().size() && out.size() < kMaxLength; ++i) {
    if (i > 0) out += ", ";
    if (named != nullptr) out += named->fields[i].name + "=";
    append(value.items()[i], depth + 1, show, out);
  }
  out += value.is_list() ? "]" : value.items().size() == 1 && named == nullptr ? ",)" : ")";
}

void append_entries(const Value& value, int depth, Show show, std::string& out) {
  out += '{';
  for (size_t i = 0; i < value.entries().size() && out.size() < kMaxLength; ++i) {
    if (i > 0) out += ", ";
    append(value.entries()[i].first, depth + 1, show, out);
    out += ": ";
    append(value.entries()[i].second, depth + 1, show, out);
  }
  out += '}';
}

std::string leaf_text(const Value& value) {
  switch (value.kind()) {
    case Value::Kind::kBool:
      return value.as_bool() ? "True" : "False";
    case Value::Kind::kInt:
      return concat(value.as_int());
    case Value::Kind::kFloat:
      return float_text(value.as_float());
    case Value::Kind::kComplex: {
      const Scalar z = value.as_scalar();
      return concat(float_text(z.to_double()), z.imag() >= 0 ? "+" : "-",
                    float_text(std::abs(z.imag())), "j");
    }
    case Value::Kind::kDevice:
      return to_string(value.as_device());
    case Value::Kind::kString:
      return std::string(value.as_string());
    case Value::Kind::kObject:
      return concat("<", value.as_object()->type->name, " object>");
    case Value::Kind::kEnum:
      return concat("Enum<", value.as_enum()->type->name, ".", value.as_enum()->name, ">");
    case Value::Kind::kFuture:
      return "Future";
    default:
      return "None";
  }
}

void append(const Value& value, int depth, Show show, std::string& out) {
  if (depth > kMaxDepth) {
    out += "...";
  } else if (value.is_list() || value.is_tuple()) {
    append_items(value, depth, show, out);
  } else if (value.is_dict()) {
    append_entries(value, depth, show, out);
  } else {
    out += value.is_tensor() ? show(value.as_tensor()) : leaf_text(value);
  }
}

}  // namespace

std::string ir::to_string(const Value& value, Show show) {
  std::string text;
  append(value, 0, show, text);
  return text;
}

std::string to_string(const Value& value) {
  return as_guest(
      [&] { return ir::to_string(value, [](const Tensor& x) { return to_string(x); }); });
}

}  // namespace sconce
