#include "sconce/devices/prim/assemble.h"
#include "sconce/devices/prim/copy.h"
#include "sconce/devices/prim/view.h"
#include "sconce/devices/support/interruption.h"
#include "sconce/runtime/ops/image/codecs.h"
#include "sconce/runtime/ops/image/tables.h"

namespace sconce::ops {
namespace {

absl::StatusOr<DecodedImage> decode_any(std::string_view file, ImageMode mode) {
  if (file.starts_with("\x89PNG")) return decode_png(file, mode);
  if (file.starts_with("\xff\xd8\xff")) return decode_jpeg(file, mode);
  return unimplemented(
      "the bytes are neither a PNG nor a JPEG file. Convert the image to one of those");
}

// Orientations 2 to 4 are mirrored, and 5 to 8 are the same four transposed first.
absl::StatusOr<Tensor> upright(Context& context, Tensor image, int orientation) {
  const Shape mirrored[] = {{}, {2}, {1, 2}, {1}};
  if (orientation > 4) {
    SCONCE_ASSIGN_OR_RETURN(image, prim::transpose(context, image, 1, 2));
  }
  const Shape& dims = mirrored[(orientation - 1) % 4];
  return dims.empty() ? image : prim::flip(context, image, dims);
}

template <auto kDecode>
absl::StatusOr<Tensor> decode(Context& context, const Tensor& data, int64_t mode,
                              bool applies_orientation) {
  SCONCE_REQUIRE(data.dtype() == DType::kUInt8 && data.dim() == 1 && data.numel() > 0,
                 "expected the bytes of a file as a uint8 vector, not ", data);
  SCONCE_REQUIRE(mode >= 0 && mode <= static_cast<int64_t>(ImageMode::kRgbAlpha), mode,
                 " is no ImageReadMode");
  SCONCE_ASSIGN_OR_RETURN(const Tensor bytes, prim::read(context, data));
  const std::string_view file(static_cast<const char*>(bytes.const_raw_data()), bytes.numel());
  SCONCE_ASSIGN_OR_RETURN(const DecodedImage decoded, kDecode(file, static_cast<ImageMode>(mode)));
  if (is_interrupted()) return Interruption::current()->status();
  SCONCE_ASSIGN_OR_RETURN(Tensor image, prim::to_device(context, decoded.pixels, data.device()));
  SCONCE_ASSIGN_OR_RETURN(image, prim::permute(context, image, {2, 0, 1}));
  return upright(context, image, applies_orientation ? decoded.orientation : 1);
}

#define SCONCE_SIGNATURE "(Tensor data, int mode, bool apply_exif_orientation=False) -> Tensor"

constexpr OpDef kOps[] = {
    define_op<decode<decode_png>>("image::decode_png" SCONCE_SIGNATURE),
    define_op<decode<decode_jpeg>>("image::decode_jpeg" SCONCE_SIGNATURE),
    define_op<decode<decode_any>>("image::decode_image" SCONCE_SIGNATURE),
};

}  // namespace

OpDefs image_ops() { return kOps; }

}  // namespace sconce::ops
