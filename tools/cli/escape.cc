#include "sconce/tools/cli/escape.h"

#include <bit>
#include <cstdint>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"

namespace sconce::cli {
namespace {

// The bytes of the character at the start of `text`, or 0 if they are not UTF-8.
size_t decode(std::string_view text, uint32_t& code_point) {
  constexpr uint32_t kLeastOfLength[] = {0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<uint8_t>(text[0]);
  const size_t length = std::countl_one(lead);
  code_point = lead & (0x7f >> length);
  if (length == 0) return 1;
  if (length == 1 || length > 4 || length > text.size()) return 0;
  for (const char byte : text.substr(1, length - 1)) {
    if ((byte & 0xc0) != 0x80) return 0;
    code_point = code_point << 6 | (byte & 0x3f);
  }
  const bool is_surrogate = code_point >> 11 == 0xd800 >> 11;
  return code_point < kLeastOfLength[length] || code_point > 0x10ffff || is_surrogate ? 0 : length;
}

bool is_unfit(uint32_t c) {
  const bool is_control = (c < ' ' && c != '\n' && c != '\t') || (c >= 0x7f && c < 0xa0);
  const bool reorders = (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
  return is_control || reorders || c == 0xfffe || c == 0xffff;  // XML forbids the last two.
}

}  // namespace

std::string for_terminal(std::string_view text) {
  std::string out;
  out.reserve(text.size());
  while (!text.empty()) {
    uint32_t code_point = 0;
    const size_t length = decode(text, code_point);
    if (length == 0) {
      absl::StrAppendFormat(&out, "\\x%02x", static_cast<uint8_t>(text[0]));
    } else if (is_unfit(code_point)) {
      absl::StrAppendFormat(&out, "\\u%04x", code_point);
    } else {
      out += text.substr(0, length);
    }
    text.remove_prefix(length == 0 ? 1 : length);
  }
  return out;
}

std::string for_one_line(std::string_view text) {
  return absl::StrReplaceAll(for_terminal(text), {{"\n", "\\n"}, {"\t", "\\t"}});
}

std::string for_xml(std::string_view text) {
  return absl::StrReplaceAll(
      for_terminal(text),
      {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"\n", "&#10;"}});
}

// Graphviz expands entities such as &amp; in a label too.
std::string dot_string(std::string_view text) {
  return '"' +
         absl::StrReplaceAll(for_terminal(text),
                             {{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}, {"&", "&amp;"}}) +
         '"';
}

}  // namespace sconce::cli
