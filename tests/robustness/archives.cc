#include "sconce/tests/robustness/archives.h"

#include <sstream>

#include "absl/strings/str_replace.h"
#include "sconce/archive/bytes.h"
#include "sconce/archive/zip/zip_writer.h"
#include "sconce/devices/status.h"

namespace sconce::test {

std::string zip_of(const std::map<std::string, std::string>& records) {
  std::ostringstream bytes;
  const absl::Status status = archive::OutputFile::write(bytes, [&](archive::OutputFile& file) {
    archive::ZipWriter zip(file);
    for (const auto& [name, contents] : records) SCONCE_RETURN_IF_ERROR(zip.add(name, contents));
    return zip.finish();
  });
  return status.ok() ? bytes.str() : "";
}

std::string archive_of(std::string_view source, std::string_view attributes) {
  return zip_of({{"version", "10"},
                 {"code/__torch__.py", std::string(source)},
                 {"constants.pkl", "\x80\x02)."},
                 {"data.pkl", concat("\x80\x02", "c__torch__\nM\n)\x81}(", attributes, "ub.")}});
}

std::string module_source(std::string_view body, std::string_view members) {
  return concat("class M(Module):\n", members,
                "  def forward(self: __torch__.M, x: Tensor) -> Any:\n    ",
                absl::StrReplaceAll(to_absl(body), {{"\n", "\n    "}}), "\n");
}

std::string repeated(std::string_view pattern, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) {
    text += absl::StrReplaceAll(to_absl(pattern), {{"@", concat(i)}, {"#", concat(i + 1)}});
  }
  return text;
}

std::string pickled_text(std::string_view text) {
  std::string code = "X";
  archive::append_number(text.size(), 4, code);
  return concat(code, text);
}

}  // namespace sconce::test
