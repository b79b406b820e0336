#include "sconce/archive/io/text_file.h"

#include "sconce/archive/bytes.h"
#include "sconce/devices/status.h"

namespace sconce::archive {
namespace {

std::string from_utf16(std::string_view bytes, bool is_big_endian) {
  const auto unit = [&](size_t at) {
    const auto number = static_cast<uint16_t>(load_number(bytes.substr(at, 2)));
    return is_big_endian ? __builtin_bswap16(number) : number;
  };
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += 2) {
    uint32_t code_point = unit(at);
    if (code_point >> 10 == 0xd800 >> 10 && at + 2 < bytes.size()) {
      at += 2;
      code_point = 0x10000 + ((code_point & 0x3ff) << 10 | (unit(at) & 0x3ff));
    }
    append_utf8(code_point, text);
  }
  return text;
}

}  // namespace

absl::StatusOr<std::string> read_text(const ByteSource& source) {
  constexpr std::string_view kUtf8Mark = "\xef\xbb\xbf";
  SCONCE_ASSIGN_OR_RETURN(std::string text, read_range(source, 0, source.size()));
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    text = from_utf16(text, text[0] == '\xfe');
  }
  if (text.starts_with(kUtf8Mark)) text.erase(0, kUtf8Mark.size());
  return text;
}

}  // namespace sconce::archive
