#include "sconce/archive/arrays/array_files.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

#include "absl/functional/function_ref.h"
#include "sconce/archive/arrays/names.h"
#include "sconce/archive/bytes.h"
#include "sconce/devices/status.h"
#include "sconce/ir/containers.h"

namespace sconce::archive {
namespace {

// Scans the little that the two headers use of JSON and of Python's literals. After a mistake it
// stands at the end of the text, so every loop ends, and finish() reports it.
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
    for (char letter = next(); is_sound_ && letter != quote; letter = next()) {
      if (letter == '\\') {
        append_utf8(escaped(), text);
      } else {
        text += letter;
      }
    }
    return text;
  }

  Shape integers(std::string_view open, std::string_view close) {
    Shape numbers;
    each(open, close, [&] {
      if (numbers.size() > kMaxRank) fail();
      skip_spaces();
      numbers.push_back(number(rest_.size(), 10));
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

  absl::Status finish(std::string_view format) {
    skip_spaces();
    if (is_sound_ && rest_.empty()) return absl::OkStatus();
    return data_loss("the ", format, " header is damaged, or describes more than plain arrays");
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

  int64_t number(size_t most_digits, int base) {
    int64_t value = 0;
    const std::string_view digits = rest_.substr(0, most_digits);
    const auto [end, error] =
        std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
    rest_.remove_prefix(end - digits.data());
    if (error != std::errc() || value < 0) fail();
    return value;
  }

  // The code point that follows a backslash.
  uint32_t escaped() {
    const char letter = next();
    const size_t control = std::string_view("bfnrt").find(letter);
    if (control != std::string_view::npos) return "\b\f\n\r\t"[control];
    if (letter != 'u') return static_cast<uint8_t>(letter);
    const auto unit = static_cast<uint32_t>(number(4, 16));
    if (unit >> 10 != 0xd800 >> 10 || !rest_.starts_with("\\u")) return unit;
    rest_.remove_prefix(2);
    return 0x10000 + ((unit & 0x3ff) << 10 | (number(4, 16) & 0x3ff));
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

struct SafetensorsEntry {
  std::string name;
  std::string dtype;
  Shape sizes;
  Shape range;
};

SafetensorsEntry scan_entry(HeaderScanner& scanner, const std::string& name) {
  SafetensorsEntry entry{name};
  scanner.object([&](const std::string& key) {
    if (key == "dtype") {
      entry.dtype = scanner.string();
    } else if (key == "shape") {
      entry.sizes = scanner.integers("[", "]");
    } else if (key == "data_offsets") {
      entry.range = scanner.integers("[", "]");
    } else {
      scanner.fail();
    }
  });
  if (entry.range.size() != 2 || entry.range[0] > entry.range[1]) scanner.fail();
  return entry;
}

// `data` is all that follows the header, and `unclaimed` what earlier entries have left of it.
absl::StatusOr<Tensor> view_entry(const SafetensorsEntry& entry, const Record& data,
                                  uint64_t& unclaimed) {
  const std::optional<DType> dtype = find_dtype(&DTypeNames::safetensors, entry.dtype);
  if (!dtype) return unimplemented("its dtype ", printable(entry.dtype), " is not supported");
  const Record record{.source = data.source,
                      .name = entry.name,
                      .offset = data.offset + entry.range[0],
                      .size = static_cast<uint64_t>(entry.range[1] - entry.range[0])};
  SCONCE_RETURN_IF_ERROR(check_range(*data.source, record.offset, record.size));
  if (record.size > unclaimed) return data_loss("its bytes overlap those of another tensor");
  unclaimed -= record.size;
  return view_whole(storage_of_record(record, Device::cpu()), *dtype, entry.sizes);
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
      sizes = scanner.integers("(", ")");
    } else if (key == "fortran_order" && scanner.take("True")) {
      order = Order::kColumnMajor;
    } else {
      scanner.expect("False");
    }
  });
  SCONCE_RETURN_IF_ERROR(scanner.finish(".npy"));
  const Record data{source, "array", offset, source->size() - offset};
  return view_as_numpy(storage_of_record(data, Device::cpu()), descr, sizes, order);
}

absl::StatusOr<Value> read_safetensors(const std::shared_ptr<const ByteSource>& source,
                                       const Limits& limits) {
  uint64_t offset = 0;
  SCONCE_ASSIGN_OR_RETURN(const std::string header, read_header(*source, offset, 8, limits));
  HeaderScanner scanner(header);
  std::vector<SafetensorsEntry> entries;
  scanner.object([&](const std::string& name) {
    if (name != "__metadata__") {
      entries.push_back(scan_entry(scanner, name));
      if (entries.size() > limits.max_records) scanner.fail();
    } else if (!scanner.take("null")) {
      scanner.object([&scanner](const std::string&) { scanner.string(); });
    }
  });
  if (entries.size() > limits.max_records) {
    return over_limit("tensors", "max_records", limits.max_records);
  }
  SCONCE_RETURN_IF_ERROR(scanner.finish("safetensors"));

  const Record data{source, "", offset, source->size() - offset};
  uint64_t unclaimed = data.size;
  const Ref<ir::Dict> tensors = make_ref<ir::Dict>();
  for (const SafetensorsEntry& entry : entries) {
    const absl::StatusOr<Tensor> tensor = view_entry(entry, data, unclaimed);
    if (!tensor.ok()) return annotate(tensor.status(), concat(printable(entry.name), ": "));
    tensors->set(entry.name, *tensor);
  }
  return Value(tensors);
}

}  // namespace sconce::archive
