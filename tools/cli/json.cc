#include "sconce/tools/cli/json.h"

#include <cmath>

#include "nlohmann/json.hpp"
#include "sconce/ir/containers.h"
#include "sconce/tools/cli/command.h"
#include "sconce/tools/cli/tensor_values.h"

namespace sconce::cli {
namespace {

using Json = nlohmann::json;

absl::Status too_deep() {
  return resource_exhausted("the value nests more than ", ir::kMaxValueDepth, " deep");
}

// Python's json.dump writes NaN and Infinity, which are not JSON. Each becomes a number of the same
// length that is spelled as no one would, and the reader knows it by its spelling.
struct StandIn {
  std::string_view word;
  std::string_view number;
  double value;
};
constexpr StandIn kStandIns[] = {
    {"NaN", "0E7", NAN}, {"-Infinity", "-0E000007", -INFINITY}, {"Infinity", "0E000007", INFINITY}};

std::string with_stand_ins(std::string text) {
  bool is_quoted = false;
  for (size_t at = 0; at < text.size(); ++at) {
    is_quoted ^= text[at] == '"';
    if (is_quoted && text[at] == '\\') ++at;
    if (is_quoted || (at > 0 && std::string_view("[,: \t\r\n").find(text[at - 1]) == text.npos))
      continue;
    for (const auto& [word, number, value] : kStandIns) {
      if (std::string_view(text).substr(at).starts_with(word))
        text.replace(at, word.size(), number);
    }
  }
  return text;
}

class Reader final : public nlohmann::json_sax<Json> {
 public:
  absl::StatusOr<Value> read(std::string_view text) {
    if (!Json::sax_parse(with_stand_ins(std::string(text)), this)) return status_;
    return open_[0][0];
  }

  bool null() override { return add(Value()); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(int64_t value) override { return add(value); }
  bool number_unsigned(uint64_t value) override {
    return value <= INT64_MAX ? add(value) : too_wide(std::to_string(value));
  }
  bool number_float(double value, const std::string& spelling) override {
    for (const StandIn& special : kStandIns) {
      if (spelling == special.number) return add(special.value);
    }
    return spelling.find_first_of(".eE") == spelling.npos ? too_wide(spelling) : add(value);
  }
  bool string(std::string& text) override { return add(text); }
  bool key(std::string& text) override { return add(text); }
  bool binary(Json::binary_t&) override { return true; }  // Text has none.

  bool start_array(size_t) override {
    open_.emplace_back();
    return open_.size() <= ir::kMaxValueDepth || fail(too_deep());
  }
  bool start_object(size_t count) override { return start_array(count); }
  bool end_array() override { return add(Value::list(close())); }
  bool end_object() override {
    const std::vector<Value> items = close();
    const Value dict = Value::dict({});
    for (size_t i = 0; i < items.size(); i += 2) {
      if (dict.find(items[i]) != nullptr) {
        return fail(invalid_argument("the key '", items[i], "' is given twice"));
      }
      dict.as_dict()->set(items[i], items[i + 1]);
    }
    return add(dict);
  }

  bool parse_error(size_t, const std::string&, const Json::exception& error) override {
    const std::string_view message = error.what();  // It starts with its class in brackets.
    return fail(
        invalid_argument("it is not JSON (", message.substr(message.find(' ') + 1, 200), ")"));
  }

 private:
  bool add(Value value) {
    open_.back().push_back(std::move(value));
    return true;
  }
  std::vector<Value> close() {
    std::vector<Value> items = std::move(open_.back());
    open_.pop_back();
    return items;
  }
  bool fail(absl::Status status) {
    status_ = std::move(status);
    return false;
  }
  bool too_wide(std::string_view digits) {
    return fail(invalid_argument(digits.substr(0, 80), " does not fit in a 64-bit int"));
  }

  std::vector<std::vector<Value>> open_ = {{}};
  absl::Status status_;
};

class Writer {
 public:
  std::string text;

  absl::Status write(const Value& value, int depth) {
    if (depth > ir::kMaxValueDepth) return too_deep();
    if (value.is_tensor()) return write_tensor(value.as_tensor());
    if (value.is_list() || value.is_tuple()) {
      return write_each("[]", std::ssize(value.items()),
                        [&](int64_t i) { return write(value.items()[i], depth + 1); });
    }
    if (value.is_dict()) {
      return write_each("{}", std::ssize(value.entries()), [&](int64_t i) {
        write_string(to_string(value.entries()[i].first));
        text += ':';
        return write(value.entries()[i].second, depth + 1);
      });
    }
    if (value.is_complex()) {
      const Scalar number = value.as_scalar();
      return write(Value::dict({{"real", number.to_double()}, {"imag", number.imag()}}), depth);
    }
    write_leaf(value);
    return absl::OkStatus();
  }

 private:
  void write_string(const std::string& string) {
    text += Json(string).dump(-1, ' ', false, Json::error_handler_t::replace);
  }

  void write_leaf(const Value& value) {
    if (value.is_none() || value.is_bool()) {
      text += value.is_none() ? "null" : value.as_bool() ? "true" : "false";
    } else if (value.is_int()) {
      text += to_string(value);
    } else if (value.is_float() && std::isfinite(value.as_float())) {
      text += Json(value.as_float()).dump();
    } else {
      write_string(to_string(value));
    }
  }

  // Containers that share their items, and tensors of empty rows, can have a text without end.
  absl::Status write_each(std::string_view brackets, int64_t count,
                          absl::FunctionRef<absl::Status(int64_t)> write_item) {
    constexpr size_t kMostBytes = size_t{1} << 29;
    text += brackets[0];
    for (int64_t i = 0; i < count; ++i) {
      if (text.size() > kMostBytes) {
        return resource_exhausted("the JSON takes more than ", kMostBytes >> 20,
                                  " MiB. Write a .pt file instead");
      }
      if (i > 0) text += ',';
      SCONCE_RETURN_IF_ERROR(write_item(i));
    }
    text += brackets[1];
    return absl::OkStatus();
  }

  absl::Status write_rows(const Tensor& plain, Ints sizes, int64_t& next) {
    if (sizes.empty()) return write(element_at(plain, next++), 0);
    return write_each("[]", sizes[0],
                      [&](int64_t) { return write_rows(plain, sizes.subspan(1), next); });
  }

  absl::Status write_tensor(const Tensor& tensor) {
    text += concat(R"({"dtype":")", tensor.dtype(), R"(","shape":)");
    SCONCE_RETURN_IF_ERROR(write(Value::list({tensor.sizes().begin(), tensor.sizes().end()}), 0));
    if (!tensor.is_meta()) {
      SCONCE_ASSIGN_OR_RETURN(const Tensor plain, plain_tensor(tensor));
      text += R"(,"values":)";
      int64_t next = 0;
      SCONCE_RETURN_IF_ERROR(write_rows(plain, plain.sizes(), next));
    }
    text += '}';
    return absl::OkStatus();
  }
};

}  // namespace

absl::StatusOr<Value> parse_json(std::string_view text) { return Reader().read(text); }

absl::StatusOr<std::string> to_json(const Value& value) {
  Writer writer;
  SCONCE_RETURN_IF_ERROR(writer.write(value, 0));
  return std::move(writer.text);
}

absl::Status print_json(const Value& value) {
  SCONCE_ASSIGN_OR_RETURN(const std::string text, to_json(value));
  print_result(text);
  return absl::OkStatus();
}

}  // namespace sconce::cli
