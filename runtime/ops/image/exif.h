// The one Exif tag that decoding needs.
#ifndef SCONCE_RUNTIME_OPS_IMAGE_EXIF_H_
#define SCONCE_RUNTIME_OPS_IMAGE_EXIF_H_

#include <string_view>

namespace sconce::ops {

// From 1, which is upright, to 8. `tiff` starts with its byte order.
int exif_orientation(std::string_view tiff);

}  // namespace sconce::ops

#endif  // SCONCE_RUNTIME_OPS_IMAGE_EXIF_H_
