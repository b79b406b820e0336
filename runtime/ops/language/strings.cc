// The methods of str. As in TorchScript a string is bytes, only ASCII letters have a case, and a
// negative `end` counts from one past the last byte.
#include <algorithm>
#include <charconv>

#include "absl/strings/ascii.h"
#include "sconce/ir/containers.h"
#include "sconce/runtime/ops/language/tables.h"
#include "sconce/runtime/ops/language/text.h"

namespace sconce::ops {
namespace {

using Text = std::string_view;
using CharacterTest = bool (*)(unsigned char);
constexpr size_t kNowhere = Text::npos;

absl::Status append(std::string& out, Text more) {
  SCONCE_RETURN_IF_ERROR(check_length(out.size() + more.size(), kMaxStringLength, out.capacity()));
  out += more;
  return absl::OkStatus();
}

absl::StatusOr<Value> list_of_strings(const std::vector<Text>& parts) {
  SCONCE_RETURN_IF_ERROR(check_length(parts.size() + 1, kMaxListLength, parts.capacity()));
  return ir::make_list(ir::TypeKind::kString, {parts.begin(), parts.end()});
}

int64_t length(Text text) { return std::ssize(text); }
bool equal(Text a, Text b) { return a == b; }
bool not_equal(Text a, Text b) { return a != b; }
bool less(Text a, Text b) { return a < b; }
bool less_equal(Text a, Text b) { return a <= b; }
bool greater(Text a, Text b) { return a > b; }
bool greater_equal(Text a, Text b) { return a >= b; }
bool contains(Text text, Text part) { return text.find(part) != kNowhere; }

absl::StatusOr<std::string> add(Text a, Text b) {
  std::string out(a);
  SCONCE_RETURN_IF_ERROR(append(out, b));
  return out;
}

absl::StatusOr<Text> character_at(Text text, int64_t index) {
  SCONCE_ASSIGN_OR_RETURN(index, wrap_index(index, text.size(), "string"));
  return text.substr(index, 1);
}

absl::StatusOr<std::string> slice(Text text, OptionalInt start, OptionalInt end, int64_t step) {
  SCONCE_ASSIGN_OR_RETURN(const SliceRange range, slice_range(text.size(), start, end, step));
  std::string out(range.count, '\0');
  for (int64_t i = 0; i < range.count; ++i) out[i] = text[range.first + i * step];
  return out;
}

absl::StatusOr<Value> characters(Text text) {
  SCONCE_RETURN_IF_ERROR(check_length(text.size(), kMaxListLength));
  std::vector<Text> parts;
  for (const char& c : text) parts.emplace_back(&c, 1);
  return list_of_strings(parts);
}

// Searching.

// The part of a string that `start` and `end` select, and where it begins.
struct Window {
  Window(Text whole, int64_t start, int64_t end)
      : begin(start < 0 ? std::max<int64_t>(0, length(whole) + start) : start) {
    if (end < 0) end += length(whole) + 1;
    if (begin < std::min(end, length(whole))) text = whole.substr(begin, end - begin);
  }
  int64_t begin;
  Text text;
};

template <bool kLast>
int64_t find(Text text, Text part, int64_t start, int64_t end) {
  const Window window(text, start, end);
  const size_t at = kLast ? window.text.rfind(part) : window.text.find(part);
  return at == kNowhere ? -1 : window.begin + static_cast<int64_t>(at);
}

template <bool kLast>
absl::StatusOr<int64_t> index(Text text, Text part, int64_t start, int64_t end) {
  const int64_t at = find<kLast>(text, part, start, end);
  SCONCE_REQUIRE(at >= 0, "ValueError: substring not found");
  return at;
}

bool starts_with(Text text, Text part, int64_t start, int64_t end) {
  return Window(text, start, end).text.starts_with(part);
}

bool ends_with(Text text, Text part, int64_t start, int64_t end) {
  return Window(text, start, end).text.ends_with(part);
}

// A match counts if it starts in the window.
int64_t count(Text text, Text part, int64_t start, int64_t end) {
  const Window window(text, start, end);
  if (part.empty()) return length(window.text) + 1;
  int64_t found = 0;
  for (size_t at = text.find(part, window.begin); at < window.begin + window.text.size();
       at = text.find(part, at + part.size())) {
    ++found;
  }
  return found;
}

absl::StatusOr<std::string> replace(Text text, Text old, Text replacement, int64_t most) {
  std::string out;
  for (size_t at = text.find(old); at != kNowhere && most != 0; at = text.find(old)) {
    SCONCE_RETURN_IF_ERROR(append(out, text.substr(0, at)));
    SCONCE_RETURN_IF_ERROR(append(out, replacement));
    text.remove_prefix(at + old.size());
    most -= most > 0 ? 1 : 0;
    if (!old.empty()) continue;
    // The empty string matches before each byte and at the end.
    if (text.empty()) break;
    out += text.front();
    text.remove_prefix(1);
  }
  SCONCE_RETURN_IF_ERROR(append(out, text));
  return out;
}

// Splitting and joining.

// What lies between any of `delimiters`, but for an empty last part.
std::vector<Text> split_at_any(Text text, Text delimiters, bool keeps_delimiter) {
  std::vector<Text> parts;
  while (!text.empty() && std::ssize(parts) <= kMaxListLength) {
    const size_t at = std::min(text.find_first_of(delimiters), text.size());
    parts.push_back(text.substr(0, at + (keeps_delimiter ? 1 : 0)));
    text.remove_prefix(std::min(at + 1, text.size()));
  }
  return parts;
}

template <bool kFromEnd>
absl::StatusOr<Value> split_at(Text text, Text separator, int64_t most) {
  SCONCE_REQUIRE(!separator.empty(), "ValueError: empty separator");
  std::vector<Text> parts;
  while (std::ssize(parts) != most && std::ssize(parts) <= kMaxListLength) {
    const size_t at = kFromEnd ? text.rfind(separator) : text.find(separator);
    if (at == kNowhere) break;
    const Text before = text.substr(0, at);
    const Text after = text.substr(at + separator.size());
    parts.push_back(kFromEnd ? after : before);
    text = kFromEnd ? before : after;
  }
  parts.push_back(text);
  if (kFromEnd) std::reverse(parts.begin(), parts.end());
  return list_of_strings(parts);
}

// Without a separator TorchScript ignores `most`.
absl::StatusOr<Value> split(Text text, const std::optional<Text>& separator, int64_t most) {
  if (separator) return split_at<false>(text, *separator, most);
  std::vector<Text> words = split_at_any(text, " \t\n\r\v\f\x1c\x1d\x1e", false);
  SCONCE_RETURN_IF_ERROR(check_length(words.size() + 1, kMaxListLength, words.capacity()));
  std::erase(words, Text());
  return list_of_strings(words);
}

absl::StatusOr<Value> split_lines(Text text, bool keeps_ends) {
  return list_of_strings(split_at_any(text, "\n\r\v\f\x1c\x1d\x1e", keeps_ends));
}

template <bool kLast>
std::array<Text, 3> partition(Text text, Text separator) {
  const size_t at = kLast ? text.rfind(separator) : text.find(separator);
  if (at == kNowhere) return {kLast ? "" : text, "", kLast ? text : ""};
  return {text.substr(0, at), separator, text.substr(at + separator.size())};
}

absl::StatusOr<std::string> join_all(Text separator, ir::List& parts) {
  std::string out;
  for (size_t i = 0; i < parts.items.size(); ++i) {
    SCONCE_RETURN_IF_ERROR(append(out, i > 0 ? separator : ""));
    SCONCE_RETURN_IF_ERROR(append(out, parts.items[i].as_string()));
  }
  return out;
}

Text strip_left(Text text, Text chars) {
  return text.substr(std::min(text.find_first_not_of(chars), text.size()));
}
Text strip_right(Text text, Text chars) { return text.substr(0, text.find_last_not_of(chars) + 1); }
Text strip(Text text, Text chars) { return strip_left(strip_right(text, chars), chars); }

// Padding.

enum class Align : uint8_t { kLeft, kCenter, kRight };

template <Align kAlign>
absl::StatusOr<std::string> justify(Text text, int64_t width, Text fill) {
  SCONCE_REQUIRE(fill.size() == 1, "TypeError: the fill must be exactly one character long");
  SCONCE_RETURN_IF_ERROR(check_length(width, kMaxStringLength));
  const int64_t room = std::max(width, length(text)) - length(text);
  int64_t before = kAlign == Align::kRight ? room : 0;
  if (kAlign == Align::kCenter) before = (room + (width & 1)) / 2;
  return std::string(before, fill[0]).append(text).append(room - before, fill[0]);
}

absl::StatusOr<std::string> fill_with_zeros(Text text, int64_t width) {
  return justify<Align::kRight>(text, width, "0");
}

// Unlike Python's, the column does not restart at a new line.
absl::StatusOr<std::string> expand_tabs(Text text, int64_t tab_size) {
  std::string out;
  for (const char c : text) {
    if (c != '\t') {
      out += c;
    } else if (tab_size > 0) {
      const size_t spaces = tab_size - out.size() % tab_size;
      SCONCE_RETURN_IF_ERROR(check_length(out.size() + spaces, kMaxStringLength, out.capacity()));
      out.append(spaces, ' ');
    }
  }
  return out;
}

// Case and kinds of character.

// `is_upper` gets a position and decides the case of the letter there.
std::string recase(Text text, bool (*is_upper)(Text, size_t)) {
  std::string out(text);
  for (size_t i = 0; i < text.size(); ++i) {
    out[i] = is_upper(text, i) ? absl::ascii_toupper(text[i]) : absl::ascii_tolower(text[i]);
  }
  return out;
}

std::string upper(Text text) {
  return recase(text, [](Text, size_t) { return true; });
}
std::string lower(Text text) {
  return recase(text, [](Text, size_t) { return false; });
}
std::string capitalize(Text text) {
  return recase(text, [](Text, size_t i) { return i == 0; });
}
std::string swap_case(Text text) {
  return recase(text, [](Text all, size_t i) { return absl::ascii_islower(all[i]); });
}
std::string title(Text text) {
  return recase(text,
                [](Text all, size_t i) { return i == 0 || !absl::ascii_isalpha(all[i - 1]); });
}

template <CharacterTest kTest>
bool is_all(Text text) {
  return !text.empty() && std::all_of(text.begin(), text.end(), kTest);
}

template <std::string (*kRecase)(Text)>
bool is_cased_as(Text text) {
  return std::any_of(text.begin(), text.end(), absl::ascii_isalpha) && kRecase(text) == text;
}

bool is_printable(Text text) { return text.empty() || is_all<absl::ascii_isprint>(text); }
bool is_identifier(Text text) {
  return is_all<absl::ascii_isalnum>(text) && !absl::ascii_isdigit(text[0]);
}

// Formatting.

absl::Status too_few_arguments(Text pattern) {
  return invalid_argument("too few arguments for the format string \"", pattern, "\"");
}

absl::Status format(const Call& call) {
  if (call.arguments.empty() || !call.arguments[0]->is_string()) return wrong_arguments();
  Text rest = call.arguments[0]->as_string();
  std::string out;
  for (size_t used = 1, at = 0; (at = rest.find("{}")) != kNowhere; ++used) {
    if (used == call.arguments.size()) return too_few_arguments(call.arguments[0]->as_string());
    SCONCE_ASSIGN_OR_RETURN(const std::string shown, text_of(call.context, *call.arguments[used]));
    SCONCE_RETURN_IF_ERROR(append(out, concat(rest.substr(0, at), shown)));
    rest.remove_prefix(at + 2);
  }
  SCONCE_RETURN_IF_ERROR(append(out, rest));
  call.results[0] = std::move(out);
  return absl::OkStatus();
}

absl::StatusOr<std::string> format_one(Context& context, char specifier, const Value& value) {
  if (specifier == 's' || (specifier == 'c' && value.as_string().size() == 1)) {
    return text_of(context, value);
  }
  if (specifier == 'c' && value.is_int()) return std::string(1, static_cast<char>(value.as_int()));
  SCONCE_REQUIRE(value.is_number() && contains("dieEfF", {&specifier, 1}), "%", specifier,
                 " cannot format ", value);
  if (specifier == 'd' || specifier == 'i') return concat(value.as_scalar().to_int());
  const bool is_fixed = absl::ascii_tolower(specifier) == 'f';
  char digits[320];  // The largest double has 309 before the point.
  const char* end =
      std::to_chars(digits, std::end(digits), value.as_scalar().to_double(),
                    is_fixed ? std::chars_format::fixed : std::chars_format::scientific, 6)
          .ptr;
  const Text text(digits, end - digits);
  return specifier == 'E' ? upper(text) : std::string(text);
}

absl::Status percent_format(const Call& call) {
  if (call.arguments.empty() || !call.arguments[0]->is_string()) return wrong_arguments();
  const Text pattern = call.arguments[0]->as_string();
  std::string out;
  std::vector<Value> values;
  for (const Value* argument : call.arguments.subspan(1)) values.push_back(*argument);
  if (values.size() == 1 && values[0].is_tuple()) values = std::vector(values[0].as_tuple()->items);
  size_t used = 0;
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '%') {
      SCONCE_REQUIRE(++i < pattern.size(), "the format string \"", pattern, "\" ends in %");
      if (pattern[i] != '%') {
        if (used == values.size()) return too_few_arguments(pattern);
        SCONCE_ASSIGN_OR_RETURN(const std::string part,
                                format_one(call.context, pattern[i], values[used++]));
        SCONCE_RETURN_IF_ERROR(append(out, part));
        continue;
      }
    }
    out += pattern[i];
  }
  SCONCE_REQUIRE(used == values.size(), "too many arguments for the format string \"", pattern,
                 "\"");
  call.results[0] = std::move(out);
  return absl::OkStatus();
}

template <int kBase, char kLetter>
std::string in_base(int64_t value) {
  char digits[65];
  const char* end = std::to_chars(digits, std::end(digits), value, kBase).ptr;
  return std::string(digits, end - digits).insert(value < 0 ? 1 : 0, {'0', kLetter});
}

absl::StatusOr<int64_t> ord(Text text) {
  SCONCE_REQUIRE(text.size() == 1, "ord() takes one byte, but \"", text, "\" has ", text.size());
  return static_cast<unsigned char>(text[0]);
}

absl::StatusOr<std::string> chr(int64_t code) {
  constexpr int64_t kLastCodePoint = 0x10ffff;
  SCONCE_REQUIRE(code >= 0 && code < kLastCodePoint, "chr() cannot take ", code);
  return std::string(1, static_cast<char>(code));
}

#define SCONCE_SEARCH "(str self, str substr, int start=0, int end=-1)"
#define SCONCE_STRIP "(str self, str chars=' \\n\\t\\f\\v') -> str"
#define SCONCE_JUSTIFY "(str self, int width, str fillchar=' ') -> str"

constexpr OpDef kOps[] = {
    define_op<length>("aten::len.str(str s) -> int"),
    define_op<equal>("aten::eq.str(str a, str b) -> bool"),
    define_op<not_equal>("aten::ne.str(str a, str b) -> bool"),
    define_op<less>("aten::lt.str(str a, str b) -> bool"),
    define_op<less_equal>("aten::le.str(str a, str b) -> bool"),
    define_op<greater>("aten::gt.str(str a, str b) -> bool"),
    define_op<greater_equal>("aten::ge.str(str a, str b) -> bool"),
    define_op<contains>("aten::__contains__.str(str self, str key) -> bool"),
    define_op<add>("aten::add.str(str a, str b) -> str"),
    define_op<character_at>("aten::__getitem__.str(str s, int index) -> str"),
    define_op<character_at>("prim::StringIndex(str string, int index) -> str"),
    define_op<slice>(
        "aten::slice.str(str string, int? start=None, int? end=None, int step=1) -> str"),
    define_op<characters>("aten::list.str(str t) -> str[]"),

    define_op<find<false>>("aten::find" SCONCE_SEARCH " -> int"),
    define_op<find<true>>("aten::rfind" SCONCE_SEARCH " -> int"),
    define_op<index<false>>("aten::index.str" SCONCE_SEARCH " -> int"),
    define_op<index<true>>("aten::rindex" SCONCE_SEARCH " -> int"),
    define_op<count>("aten::count.str" SCONCE_SEARCH " -> int"),
    define_op<starts_with>("aten::startswith" SCONCE_SEARCH " -> bool"),
    define_op<ends_with>("aten::endswith" SCONCE_SEARCH " -> bool"),
    define_op<replace>("aten::replace(str self, str old, str new, int max=-1) -> str"),

    define_op<split>("aten::split.str(str self, str? separator=None, int max=-1) -> str[]"),
    define_op<split_at<true>>("aten::rsplit(str self, str separator=' ', int max=-1) -> str[]"),
    define_op<split_lines>("aten::splitlines(str self, bool keepends=False) -> str[]"),
    define_op<partition<false>>("aten::partition(str self, str separator) -> (str, str, str)"),
    define_op<partition<true>>("aten::rpartition(str self, str separator) -> (str, str, str)"),
    define_op<join_all>("aten::join(str self, str[] values) -> str"),
    define_op<strip>("aten::strip" SCONCE_STRIP),
    define_op<strip_left>("aten::lstrip" SCONCE_STRIP),
    define_op<strip_right>("aten::rstrip" SCONCE_STRIP),

    define_op<justify<Align::kLeft>>("aten::ljust" SCONCE_JUSTIFY),
    define_op<justify<Align::kCenter>>("aten::center" SCONCE_JUSTIFY),
    define_op<justify<Align::kRight>>("aten::rjust" SCONCE_JUSTIFY),
    define_op<fill_with_zeros>("aten::zfill(str self, int width) -> str"),
    define_op<expand_tabs>("aten::expandtabs(str self, int tabsize=8) -> str"),

    define_op<upper>("aten::upper(str self) -> str"),
    define_op<lower>("aten::lower(str self) -> str"),
    define_op<capitalize>("aten::capitalize(str self) -> str"),
    define_op<swap_case>("aten::swapcase(str self) -> str"),
    define_op<title>("aten::title(str self) -> str"),
    define_op<is_cased_as<upper>>("aten::isupper(str self) -> bool"),
    define_op<is_cased_as<lower>>("aten::islower(str self) -> bool"),
    define_op<is_cased_as<title>>("aten::istitle(str self) -> bool"),
    define_op<is_all<absl::ascii_isalpha>>("aten::isalpha(str self) -> bool"),
    define_op<is_all<absl::ascii_isalnum>>("aten::isalnum(str self) -> bool"),
    define_op<is_all<absl::ascii_isspace>>("aten::isspace(str self) -> bool"),
    define_op<is_all<absl::ascii_isdigit>>("aten::isdigit(str self) -> bool"),
    define_alias("aten::isdecimal", "aten::isdigit"),
    define_alias("aten::isnumeric", "aten::isdigit"),
    define_op<is_printable>("aten::isprintable(str self) -> bool"),
    define_op<is_identifier>("aten::isidentifier(str self) -> bool"),

    define_op<format>("aten::format(str self, ...) -> str"),
    define_op<percent_format>("aten::percentFormat(str self, ...) -> str"),
    define_op<in_base<16, 'x'>>("aten::hex(int i) -> str"),
    define_op<in_base<8, 'o'>>("aten::oct(int i) -> str"),
    define_op<in_base<2, 'b'>>("aten::bin(int i) -> str"),
    define_op<ord>("aten::ord(str string) -> int"),
    define_op<chr>("aten::chr(int i) -> str"),
};

}  // namespace

OpDefs string_ops() { return kOps; }

}  // namespace sconce::ops
