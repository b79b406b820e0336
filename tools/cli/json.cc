#include "sconce/tools/cli/json.h"

#include <cmath>

#include "sconce/archive/bytes.h"
#include "sconce/archive/io/rapidjson.h"
#include "sconce/ir/containers.h"
#include "sconce/tools/cli/command.h"
#include "sconce/tools/cli/tensor_values.h"

namespace sconce::cli {
namespace {

std::string as_unicode(std::string_view bytes) {
  constexpr uint32_t kReplacement = 0xfffd;
  std::string text;
  while (!bytes.empty()) {
    const uint32_t code_point = archive::take_utf8(bytes).value_or(kReplacement);
    archive::append_utf8(archive::is_surrogate(code_point) ? kReplacement : code_point, text);
  }
  return text;
}

class Writer {
 public:
  std::string text;

  absl::Status write(const Value& value, int depth) {
    if (depth > ir::kMaxValueDepth) {
      return resource_exhausted("the value nests more than ", ir::kMaxValueDepth, " deep");
    }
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
    if (value.is_object()) return write_object(*value.as_object(), depth);
    if (const ir::Future* future = value.as_future()) {
      return future->status.ok() ? write(future->result, depth + 1) : future->status;
    }
    if (value.is_complex()) {
      const Scalar number = value.as_scalar();
      return write(Value::dict({{"real", number.to_double()}, {"imag", number.imag()}}), depth);
    }
    write_leaf(value);
    return absl::OkStatus();
  }

 private:
  absl::Status write_object(const ir::Object& object, int depth) {
    SCONCE_REQUIRE(object.native == nullptr, "JSON cannot hold an object of ", *object.type,
                   ", which is a C++ class");
    return write_each("{}", std::ssize(object.slots), [&](int64_t i) {
      write_string(object.type->fields[i].name);
      text += ':';
      return write(object.slots[i], depth + 1);
    });
  }

  template <typename Write>
  void write_with_library(Write write_one) {
    buffer_.Clear();
    rapidjson::Writer<rapidjson::StringBuffer> writer(buffer_);
    write_one(writer);
    text.append(buffer_.GetString(), buffer_.GetSize());
  }

  void write_string(std::string_view bytes) {
    const std::string string = as_unicode(bytes);
    write_with_library([&](auto& writer) { writer.String(string.data(), string.size()); });
  }

  void write_leaf(const Value& value) {
    if (value.is_none() || value.is_bool()) {
      text += value.is_none() ? "null" : value.as_bool() ? "true" : "false";
    } else if (value.is_int()) {
      text += to_string(value);
    } else if (value.is_float() && std::isfinite(value.as_float())) {
      write_with_library([&](auto& writer) { writer.Double(value.as_float()); });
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

  rapidjson::StringBuffer buffer_;
};

}  // namespace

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
