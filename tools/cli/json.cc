#include "sconce/tools/cli/json.h"

#include <cmath>

#include "nlohmann/json.hpp"
#include "sconce/ir/containers.h"
#include "sconce/tools/cli/command.h"
#include "sconce/tools/cli/tensor_values.h"

namespace sconce::cli {
namespace {

using Json = nlohmann::ordered_json;

absl::Status too_deep() {
  return resource_exhausted("the value nests more than ", ir::kMaxValueDepth, " deep");
}

absl::StatusOr<Value> decode(const Json& json, int depth) {
  if (depth > ir::kMaxValueDepth) return too_deep();
  if (json.is_null()) return Value();
  if (json.is_boolean()) return Value(json.get<bool>());
  if (json.is_string()) return Value(json.get<std::string>());
  if (json.is_number_float()) return Value(json.get<double>());
  if (json.is_number()) {
    SCONCE_REQUIRE(!json.is_number_unsigned() || json.get<uint64_t>() <= INT64_MAX, json.dump(),
                   " does not fit in a 64-bit int");
    return Value(json.get<int64_t>());
  }
  std::vector<Value> items;
  std::vector<std::pair<Value, Value>> entries;
  for (auto item = json.begin(); item != json.end(); ++item) {
    SCONCE_ASSIGN_OR_RETURN(items.emplace_back(), decode(*item, depth + 1));
    if (json.is_object()) entries.emplace_back(item.key(), items.back());
  }
  return json.is_object() ? Value::dict(std::move(entries)) : Value::list(std::move(items));
}

Json encode_float(double number) {
  if (std::isfinite(number)) return number;
  return std::isnan(number) ? "nan" : number > 0 ? "inf" : "-inf";
}

absl::StatusOr<Value> tensor_fields(const Tensor& tensor) {
  std::vector<std::pair<Value, Value>> fields = {
      {"dtype", to_string(tensor.dtype())},
      {"shape", Value::list({tensor.sizes().begin(), tensor.sizes().end()})}};
  if (!tensor.is_meta()) {
    SCONCE_ASSIGN_OR_RETURN(Value values, nested_values(tensor));
    fields.emplace_back("values", std::move(values));
  }
  return Value::dict(std::move(fields));
}

absl::StatusOr<Json> encode(const Value& value, int depth) {
  if (depth > ir::kMaxValueDepth) return too_deep();
  if (value.is_none()) return Json();
  if (value.is_bool()) return Json(value.as_bool());
  if (value.is_int()) return Json(value.as_int());
  if (value.is_float()) return encode_float(value.as_float());
  if (value.is_complex()) {
    const Scalar number = value.as_scalar();
    return encode(Value::dict({{"real", number.to_double()}, {"imag", number.imag()}}), depth);
  }
  if (value.is_tensor()) {
    SCONCE_ASSIGN_OR_RETURN(const Value fields, tensor_fields(value.as_tensor()));
    return encode(fields, depth);
  }
  if (value.is_list() || value.is_tuple()) {
    Json items = Json::array();
    for (const Value& item : value.items()) {
      SCONCE_ASSIGN_OR_RETURN(items.emplace_back(), encode(item, depth + 1));
    }
    return items;
  }
  if (!value.is_dict()) return Json(to_string(value));
  Json entries = Json::object();
  for (const auto& [key, item] : value.entries()) {
    SCONCE_ASSIGN_OR_RETURN(entries[to_string(key)], encode(item, depth + 1));
  }
  return entries;
}

}  // namespace

absl::StatusOr<Value> parse_json(std::string_view text) {
  const Json json = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  SCONCE_REQUIRE(!json.is_discarded(), "it is not JSON");
  return decode(json, 0);
}

absl::StatusOr<std::string> to_json(const Value& value) {
  SCONCE_ASSIGN_OR_RETURN(const Json json, encode(value, 0));
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

absl::Status print_json(const Value& value) {
  SCONCE_ASSIGN_OR_RETURN(const std::string text, to_json(value));
  print_result(text);
  return absl::OkStatus();
}

}  // namespace sconce::cli
