// The system's libpng and libjpeg, which are opened when first needed.
#ifndef SCONCE_RUNTIME_OPS_IMAGE_CODECS_H_
#define SCONCE_RUNTIME_OPS_IMAGE_CODECS_H_

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "sconce/devices/tensor.h"

namespace sconce::ops {

// torchvision's ImageReadMode. Each but the first is also a number of channels.
enum class ImageMode : uint8_t { kUnchanged, kGray, kGrayAlpha, kRgb, kRgbAlpha };

struct DecodedImage {
  Tensor pixels;        // [height, width, channels], on the CPU.
  int orientation = 1;  // As in Exif.
};

absl::StatusOr<DecodedImage> decode_png(std::string_view file, ImageMode mode);
absl::StatusOr<DecodedImage> decode_jpeg(std::string_view file, ImageMode mode);

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_IMAGE_CODECS_H_
