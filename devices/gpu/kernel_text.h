// The files of kernels/, which the build puts into the program.
#ifndef SCONCE_DEVICES_GPU_KERNEL_TEXT_H_
#define SCONCE_DEVICES_GPU_KERNEL_TEXT_H_

#include <string>
#include <string_view>

#include "absl/types/span.h"

namespace sconce::gpu {

struct KernelFile {
  std::string_view name;  // Without its extension.
  std::string_view text;
};

absl::Span<const KernelFile> kernel_files();

// The text of a file, with those that it includes in place.
std::string kernel_text(std::string_view name);

}  // namespace sconce::gpu

#endif  // SCONCE_DEVICES_GPU_KERNEL_TEXT_H_
