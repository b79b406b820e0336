#include "sconce/devices/gpu/kernel_text.h"

#include <algorithm>

namespace sconce::gpu {

std::string kernel_text(std::string_view name) {
  constexpr std::string_view kInclude = "#include \"";
  const absl::Span<const KernelFile> files = kernel_files();
  const auto* file = std::ranges::find(files, name, &KernelFile::name);
  if (file == files.end()) return "#error no such file\n";
  std::string text(file->text);
  for (size_t at; (at = text.find(kInclude)) != std::string::npos;) {
    const size_t first = at + kInclude.size();
    const std::string included = text.substr(first, text.find('.', first) - first);
    text.replace(at, text.find('\n', at) - at, kernel_text(included));
  }
  return text;
}

}  // namespace sconce::gpu
