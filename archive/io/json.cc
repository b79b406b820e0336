#include "sconce/archive/io/json.h"

#include <algorithm>
#include <charconv>
#include <unordered_map>
#include <utility>
#include <vector>

#include "sconce/archive/bytes.h"
#include "sconce/archive/io/rapidjson.h"
#include "sconce/devices/status.h"
#include "sconce/devices/support/headroom.h"
#include "sconce/ir/containers.h"

namespace sconce::archive {
namespace {

// RapidJSON names the methods.
// NOLINTBEGIN(readability-identifier-naming)
class Builder final : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Builder> {
 public:
  explicit Builder(const Limits& limits) : limits_(limits) {}

  const absl::Status& status() const { return status_; }
  Value take_result() { return std::move(pending_[0]); }

  bool Null() { return add(Value()); }
  bool Bool(bool value) { return add(value); }
  bool String(const char* text, size_t size, bool) {
    return add(std::string_view(text, size), size);
  }
  bool RawNumber(const char* text, size_t size, bool) {
    const std::string_view digits(text, size);
    return digits.find_first_not_of("-0123456789") == digits.npos ? add_number<int64_t>(digits)
                                                                  : add_number<double>(digits);
  }

  // Objects mostly repeat a few keys, which then share their strings.
  bool Key(const char* text, size_t size, bool) {
    constexpr size_t kMostSharedKeys = 256;
    const auto found = keys_.find({text, size});
    if (found != keys_.end()) return add(found->second);
    const Value key = std::string_view(text, size);
    if (keys_.size() < kMostSharedKeys) keys_.emplace(key.as_string(), key);
    return add(key, size);
  }

  bool StartArray() {
    return ++depth_ < ir::kMaxValueDepth ||
           fail(resource_exhausted("the value nests more than ", ir::kMaxValueDepth, " deep"));
  }
  bool StartObject() { return StartArray(); }

  bool EndArray(size_t count) {
    const auto first = std::make_move_iterator(pending_.end() - static_cast<ptrdiff_t>(count));
    return close(count, Value::list({first, std::make_move_iterator(pending_.end())}));
  }

  bool EndObject(size_t count) {
    const Ref<ir::Dict> dict = make_ref<ir::Dict>();
    for (size_t at = pending_.size() - 2 * count; at < pending_.size(); at += 2) {
      const size_t known = dict->size();
      dict->set(pending_[at], std::move(pending_[at + 1]));
      if (dict->size() == known)
        return fail(
            invalid_argument("the key ", printable(pending_[at].as_string()), " is given twice"));
    }
    return close(2 * count, dict);
  }

 private:
  template <typename Number>
  bool add_number(std::string_view digits) {
    Number number = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
    const bool is_tiny =
        error == std::errc::result_out_of_range && digits.find('-', 1) != digits.npos;
    if (end == digits.end() && (error == std::errc() || is_tiny)) return add(number);
    return fail(invalid_argument(digits.substr(0, 80), " does not fit in a 64-bit ",
                                 std::integral<Number> ? "int" : "float"));
  }

  bool close(size_t parts, Value container) {
    constexpr size_t kBytesPerContainer = 128;
    --depth_;
    pending_.resize(pending_.size() - parts);
    return add(std::move(container), kBytesPerContainer);
  }

  bool add(Value value, size_t bytes = 0) {
    if (++values_ > limits_.max_values)
      return fail(over_limit("values", "max_values", limits_.max_values));
    pending_.push_back(std::move(value));
    status_ = growth_.add(2 * sizeof(Value) + bytes);
    return status_.ok();
  }

  bool fail(absl::Status status) {
    status_ = std::move(status);
    return false;
  }

  const Limits& limits_;
  std::vector<Value> pending_;  // The parts of the containers that are still open.
  std::unordered_map<std::string_view, Value> keys_;
  int depth_ = 0;
  uint64_t values_ = 0;
  GrowthMeter growth_;
  absl::Status status_;
};
// NOLINTEND(readability-identifier-naming)

absl::Status not_json(std::string_view mistake, std::string_view before) {
  const size_t column = before.size() - before.rfind('\n');
  return invalid_argument("it is not JSON (line ", std::ranges::count(before, '\n') + 1,
                          ", column ", column, ": ", mistake, ")");
}

}  // namespace

absl::StatusOr<Value> parse_json(std::string_view bytes, const Limits& limits) {
  constexpr unsigned kFlags =
      rapidjson::kParseNanAndInfFlag | rapidjson::kParseNumbersAsStringsFlag;
  rapidjson::MemoryStream memory(bytes.data(), bytes.size());
  AnyUnicodeStream characters(memory);
  Builder builder(limits);
  const rapidjson::ParseResult result =
      rapidjson::GenericReader<AnyUnicode, rapidjson::UTF8<>>().Parse<kFlags>(characters, builder);
  SCONCE_RETURN_IF_ERROR(builder.status());
  // The stream reads one character ahead.
  if (result.IsError())
    return not_json(rapidjson::GetParseError_En(result.Code()),
                    bytes.substr(0, std::max<size_t>(result.Offset(), 1) - 1));
  if (memory.Tell() < bytes.size()) return not_json("a zero byte", bytes.substr(0, memory.Tell()));
  return builder.take_result();
}

const Value& member(const Value& object, std::string_view name) {
  constexpr size_t kFewMembers = 16;  // Looking at each is then faster than making a key.
  static const auto* const none = new Value;
  if (object.entries().size() > kFewMembers) {
    const Value* found = object.find(name);
    return found == nullptr ? *none : *found;
  }
  for (const auto& [key, value] : object.entries()) {
    if (key.as_string() == name) return value;
  }
  return *none;
}

}  // namespace sconce::archive
