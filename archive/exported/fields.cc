#include "sconce/archive/exported/fields.h"

#include <cmath>

#include "sconce/archive/bytes.h"
#include "sconce/devices/status.h"

namespace sconce::archive::exported {
namespace {

absl::Status unknown(std::string_view what, const Value& code) {
  return unimplemented("the program has the ", what, " ", printable(to_string(code)),
                       ", which Sconce does not know");
}

template <size_t kCount>
absl::StatusOr<int> translate(std::string_view what, const Value& code,
                              const int (&from_one)[kCount]) {
  if (code.as_int() < 1 || code.as_int() > kCount) return unknown(what, code);
  return from_one[code.as_int() - 1];
}

}  // namespace

Choice::Choice(const Value& object) {
  if (object.entries().size() != 1) return;
  kind = object.entries()[0].first.as_string();
  content = object.entries()[0].second;
}

absl::Status damaged(std::string_view how) {
  return data_loss("the exported program is damaged: ", how);
}

absl::StatusOr<DType> dtype_in(const Value& code) {
  constexpr std::pair<int, DType> kLater[] = {
      {13, DType::kBFloat16},   {28, DType::kUInt16},         {29, DType::kFloat8E4M3FN},
      {30, DType::kFloat8E5M2}, {31, DType::kFloat8E4M3FNUZ}, {32, DType::kFloat8E5M2FNUZ}};
  if (code.as_int() >= 1 && code.as_int() <= 12) return static_cast<DType>(code.as_int() - 1);
  for (const auto& [number, dtype] : kLater) {
    if (number == code.as_int()) return dtype;
  }
  return unknown("dtype", code);
}

absl::StatusOr<Device> device_in(const Value& object) {
  const std::string_view type = member(object, "type").as_string();
  const Value& index = member(object, "index");
  return Device::parse(index.is_int() ? concat(type, ':', index.as_int()) : std::string(type));
}

absl::StatusOr<int> layout_in(const Value& code) {
  return translate("layout", code, {1, 2, 4, 5, 6, 3, 0});
}

absl::StatusOr<int> memory_format_in(const Value& code) {
  return translate("memory format", code, {0, 2, 3, 1});
}

absl::StatusOr<double> float_in(const Value& number) {
  if (number.is_number()) return number.as_scalar().to_double();
  if (number.as_string() == "Infinity") return HUGE_VAL;
  if (number.as_string() == "-Infinity") return -HUGE_VAL;
  if (number.as_string() == "NaN") return std::nan("");
  return damaged("a float is not a number");
}

std::string_view variable_in(const Value& argument) {
  const Choice choice(argument);
  return member(choice.content, choice.kind == "as_tensor" ? "name" : "as_name").as_string();
}

}  // namespace sconce::archive::exported
