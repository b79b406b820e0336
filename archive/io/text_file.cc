#include "sconce/archive/io/text_file.h"

#include "sconce/archive/bytes.h"
#include "sconce/archive/io/rapidjson.h"
#include "sconce/devices/status.h"

namespace sconce::archive {

absl::StatusOr<std::string> read_text(const ByteSource& source) {
  SCONCE_ASSIGN_OR_RETURN(const std::string bytes, read_range(source, 0, source.size()));
  rapidjson::MemoryStream memory(bytes.data(), bytes.size());
  AnyUnicodeStream characters(memory);
  if (characters.GetType() == rapidjson::kUTF8) return bytes.substr(characters.HasBOM() ? 3 : 0);
  rapidjson::StringBuffer text;
  while (characters.Peek() != 0) {
    SCONCE_REQUIRE(
        (rapidjson::Transcoder<AnyUnicode, rapidjson::UTF8<>>::Transcode(characters, text)),
        "it is not text. Save it as UTF-8");
  }
  return std::string(text.GetString(), text.GetSize());
}

}  // namespace sconce::archive
