#include "sconce/tools/cli/escape.h"

#include <cstdint>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "sconce/archive/bytes.h"

namespace sconce::cli {
namespace {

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
    const std::string_view rest = text;
    const std::optional<uint32_t> code_point = archive::take_utf8(text);
    const std::string_view bytes = rest.substr(0, rest.size() - text.size());
    if (!code_point || archive::is_surrogate(*code_point)) {
      for (const char byte : bytes)
        absl::StrAppendFormat(&out, "\\x%02x", static_cast<uint8_t>(byte));
    } else if (is_unfit(*code_point)) {
      absl::StrAppendFormat(&out, "\\u%04x", *code_point);
    } else {
      out += bytes;
    }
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
