#include "sconce/archive/arrays/array_files.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

#include "absl/functional/function_ref.h"
#include "sconce/archive/arrays/names.h"
#include "sconce/archive/bytes.h"
#include "sconce/archive/io/json.h"
#include "sconce/devices/status.h"
#include "sconce/ir/containers.h"

namespace sconce::archive {
namespace {

// Scans the little that a .npy header uses of Python's literals. After a mistake it
// stands at the end of the text, so every loop ends, and ends_well() tells.
class HeaderScanner {
 public:
  explicit HeaderScanner(std::string_view text) : rest_(text) {}

  bool take(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  std::string string() {
    const char quote = take("'") ? '\'' : '"';
    if (quote == '"') expect("\"");
    std::string text;
    for (char letter = next(); is_sound_ && letter != quote; letter = next()) text += letter;
    return text;
  }

  Shape tuple() {
    Shape numbers;
    each("(", ")", [&] {
      if (numbers.size() > kMaxRank) fail();
      skip_spaces();
      numbers.push_back(number());
      take("L");  // Python 2 marks its long integers.
    });
    return numbers;
  }

  // `on_key` has to scan the key's value.
  void object(absl::FunctionRef<void(const std::string&)> on_key) {
    each("{", "}", [&] {
      const std::string key = string();
      expect(":");
      on_key(key);
    });
  }

  void expect(std::string_view token) {
    if (!take(token)) fail();
  }

  void fail() {
    is_sound_ = false;
    rest_ = {};
  }

  bool ends_well() {
    skip_spaces();
    return is_sound_ && rest_.empty();
  }

 private:
  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  char next() {
    if (rest_.empty()) fail();
    const char letter = is_sound_ ? rest_.front() : '\0';
    if (is_sound_) rest_.remove_prefix(1);
    return letter;
  }

  int64_t number() {
    int64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    rest_.remove_prefix(end - rest_.data());
    if (error != std::errc() || value < 0) fail();
    return value;
  }

  void each(std::string_view open, std::string_view close, absl::FunctionRef<void()> scan_item) {
    expect(open);
    while (is_sound_ && !take(close)) {
      scan_item();
      if (!take(",")) return expect(close);
    }
  }

  std::string_view rest_;
  bool is_sound_ = true;
};

absl::Status damaged_header(std::string_view format) {
  return data_loss("the ", format, " header is damaged, or describes more than plain arrays");
}

// Reads a length of `width` bytes at `offset` and then the header, and moves `offset` past both.
absl::StatusOr<std::string> read_header(const ByteSource& source, uint64_t& offset, size_t width,
                                        const Limits& limits) {
  SCONCE_ASSIGN_OR_RETURN(const std::string length, read_range(source, offset, width));
  const uint64_t start = offset + width;
  const uint64_t bytes = load_number(length);
  SCONCE_RETURN_IF_ERROR(check_range(source, start, bytes));
  if (bytes > limits.max_metadata_bytes) {
    return over_limit("bytes of header", "max_metadata_bytes", limits.max_metadata_bytes);
  }
  offset = start + bytes;
  return read_range(source, start, bytes);
}

std::optional<Shape> counts_in(const Value& list) {
  if (!list.is_list() || list.items().size() > kMaxRank) return std::nullopt;
  Shape counts;
  for (const Value& item : list.items()) {
    if (!item.is_int() || item.as_int() < 0) return std::nullopt;
    counts.push_back(item.as_int());
  }
  return counts;
}

// `data` is all that follows the header, and `unclaimed` what earlier entries have left of it.
absl::StatusOr<Tensor> view_entry(std::string_view name, const Value& entry, const Record& data,
                                  uint64_t& unclaimed) {
  const Value& dtype_name = member(entry, "dtype");
  const std::optional<Shape> sizes = counts_in(member(entry, "shape"));
  const std::optional<Shape> range = counts_in(member(entry, "data_offsets"));
  if (entry.entries().size() != 3 || !dtype_name.is_string() || !sizes || !range ||
      range->size() != 2 || range->front() > range->back()) {
    return damaged_header("safetensors");
  }
  const std::optional<DType> dtype = find_dtype(&DTypeNames::safetensors, dtype_name.as_string());
  if (!dtype)
    return unimplemented("its dtype ", printable(dtype_name.as_string()), " is not supported");
  const Record record{.source = data.source,
                      .name = std::string(name),
                      .offset = data.offset + range->front(),
                      .size = static_cast<uint64_t>(range->back() - range->front())};
  SCONCE_RETURN_IF_ERROR(check_range(*data.source, record.offset, record.size));
  if (record.size > unclaimed) return data_loss("its bytes overlap those of another tensor");
  unclaimed -= record.size;
  return view_whole(storage_of_record(record, Device::cpu()), *dtype, *sizes);
}

}  // namespace

absl::StatusOr<Tensor> view_as_numpy(Ref<Storage> storage, std::string_view descr, Ints sizes,
                                     Order order) {
  const bool has_byte_order = descr.find_first_of("<>|=") == 0;
  const std::optional<DType> dtype =
      find_dtype(&DTypeNames::numpy, descr.substr(has_byte_order ? 1 : 0));
  if (!dtype) {
    return unimplemented("NumPy's type ", printable(descr),
                         " has no tensor dtype. Convert the array to numbers with astype()");
  }
  if (descr.starts_with('>')) storage = swap_bytes(storage, *dtype);
  return view_whole(std::move(storage), *dtype, sizes, order);
}

absl::StatusOr<Value> read_npy(const std::shared_ptr<const ByteSource>& source,
                               const Limits& limits) {
  SCONCE_ASSIGN_OR_RETURN(const std::string version, read_range(*source, kNpyMagic.size(), 2));
  uint64_t offset = kNpyMagic.size() + version.size();
  SCONCE_ASSIGN_OR_RETURN(const std::string header,
                          read_header(*source, offset, version[0] == 1 ? 2 : 4, limits));
  HeaderScanner scanner(header);
  std::string descr;
  Shape sizes;
  Order order = Order::kRowMajor;
  scanner.object([&](const std::string& key) {
    if (key == "descr") {
      descr = scanner.string();
    } else if (key == "shape") {
      sizes = scanner.tuple();
    } else if (key == "fortran_order" && scanner.take("True")) {
      order = Order::kColumnMajor;
    } else {
      scanner.expect("False");
    }
  });
  if (!scanner.ends_well()) return damaged_header(".npy");
  const Record data{source, "array", offset, source->size() - offset};
  return view_as_numpy(storage_of_record(data, Device::cpu()), descr, sizes, order);
}

absl::StatusOr<Value> read_safetensors(const std::shared_ptr<const ByteSource>& source,
                                       const Limits& limits) {
  uint64_t offset = 0;
  SCONCE_ASSIGN_OR_RETURN(const std::string header, read_header(*source, offset, 8, limits));
  const absl::StatusOr<Value> entries = parse_json(header, limits);
  if (absl::IsInvalidArgument(entries.status()))
    return annotate(damaged_header("safetensors"), "", concat(": ", entries.status().message()));
  SCONCE_RETURN_IF_ERROR(entries.status());

  const Record data{source, "", offset, source->size() - offset};
  uint64_t unclaimed = data.size;
  const Ref<ir::Dict> tensors = make_ref<ir::Dict>();
  for (const auto& [key, entry] : entries->entries()) {
    const std::string_view name = key.as_string();
    if (name == "__metadata__") continue;
    if (tensors->size() == limits.max_records)
      return over_limit("tensors", "max_records", limits.max_records);
    const absl::StatusOr<Tensor> tensor = view_entry(name, entry, data, unclaimed);
    if (!tensor.ok()) return annotate(tensor.status(), concat(printable(name), ": "));
    tensors->set(key, *tensor);
  }
  return Value(tensors);
}

}  // namespace sconce::archive
