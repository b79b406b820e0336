import io

import torch
import torchvision  # noqa: F401 - It registers the operators.
from authoring import case, ints, printed
from PIL import Image

PIXELS = Image.fromarray(ints(9, 11, 4, low=0, high=256, dtype=torch.uint8).numpy())


def file_of(image, kind, **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return torch.frombuffer(bytearray(buffer.getvalue()), dtype=torch.uint8)


def decoded(call, file, **checks):
    return case(f"torch.ops.image.{call}", file=file, needs_data=True, any_layout=True, **checks)


def turned(orientation, kind):
    exif = Image.Exif()
    exif[0x112] = orientation
    return file_of(PIXELS.convert("RGB"), kind, exif=exif)


PNG, JPEG = file_of(PIXELS, "PNG"), file_of(PIXELS.convert("RGB"), "JPEG")
CASES = [
    *(
        decoded(f"decode_png(file, {mode})", file_of(PIXELS.convert(stored), "PNG"))
        for stored in ("1", "L", "LA", "RGB", "RGBA")
        for mode in range(5)
    ),
    *(
        decoded(f"decode_png(file, {mode})", file_of(PIXELS.convert("RGB").convert("P"), "PNG"))
        for mode in (0, 3)
    ),
    decoded("decode_png(file, 0)", file_of(PIXELS.convert("L").convert("I;16"), "PNG")),
    *(
        decoded(f"decode_jpeg(file, {mode})", file_of(PIXELS.convert(stored), "JPEG"))
        for stored in ("L", "RGB")
        for mode in (0, 1, 3)
    ),
    *(
        decoded("decode_image(file, 0, True)", turned(orientation, "JPEG"))
        for orientation in range(1, 9)
    ),
    decoded("decode_image(file, 0, True)", turned(6, "PNG")),
    decoded("decode_image(file, 0, False)", turned(6, "JPEG")),
    decoded("decode_png(file, 0)", PNG[:100], error="ends early"),
    decoded("decode_jpeg(file, 0)", JPEG[:-40], error="Premature end"),
    decoded("decode_jpeg(file, 0)", PNG, error="Not a JPEG"),
    printed(
        "ops.image.decode_image(file, 0)",
        file=file_of(PIXELS, "GIF"),
        needs_data=True,
        error="neither a PNG nor a JPEG",
    ),
]
