"""Pooling, resizing, warping and torchvision's operators on boxes."""

import math

import torch
import torchvision
from authoring import case, channels_last, floats, ints, printed, strided, uniform

LINE = floats(2, 2, 9)
IMAGE = floats(1, 4, 5, 7)
VOLUME = floats(1, 2, 3, 4, 5)
IMAGES = (IMAGE, channels_last(IMAGE))
OTHER_FLOATS = (torch.float64, torch.float16, torch.bfloat16)
SMALL = floats(1, 2, 3, 4)
SPECIAL = torch.tensor([[[[1, math.nan, 3, 4], [-math.inf, -math.inf, 2, math.inf]]]])

POOLING = [
    *[
        case(
            "F.max_pool2d(x, [2, 2]), F.max_pool2d(x, [3, 3], [2, 2], [1, 1]), "
            "F.max_pool2d(x, [2, 3], [1, 2], [0, 1], [2, 1], True), "
            "F.max_pool2d_with_indices(x, [3, 2], [2, 2], [1, 0], [1, 2], True)",
            x=x,
        )
        for x in (
            *IMAGES,
            strided(IMAGE),
            IMAGE[0],
            floats(0, 2, 4, 4),
            ints(1, 1, 4, 5),
            *(floats(1, 1, 4, 5, dtype=d) for d in OTHER_FLOATS),
        )
    ],
    case(
        "F.max_pool2d(x, [1, 2]), F.max_pool2d_with_indices(x, [1, 2]), F.avg_pool2d(x, [1, 2])",
        x=SPECIAL,
    ),
    case(
        "F.max_pool1d(x, [3], [2], [1]), F.max_pool1d_with_indices(x[0], [2], [3], [0], [2], True)",
        x=LINE,
    ),
    *[
        case(
            "F.max_pool3d_with_indices(x, [2, 2, 3], [1, 2, 2], [1, 0, 1]), "
            "F.max_pool3d(x, [2, 2, 2]), "
            "F.avg_pool3d(x, [2, 3, 2], [2, 2, 2], [1, 1, 0], True, False), "
            "F.adaptive_avg_pool3d(x, [2, 3, 2]), F.adaptive_max_pool3d_with_indices(x, [2, 1, 3])",
            x=x,
        )
        for x in (VOLUME, channels_last(VOLUME))
    ],
    *[
        case(
            "F.avg_pool2d(x, [2, 2]), F.avg_pool2d(x, [3, 3], [2, 2], [1, 1], True), "
            "F.avg_pool2d(x, [3, 2], [2, 3], [1, 1], True, False), "
            "F.avg_pool2d(x, [2, 2], divisor_override=3)",
            x=x,
        )
        for x in (*IMAGES, IMAGE[0], ints(1, 1, 4, 5), *(SMALL.to(d) for d in OTHER_FLOATS))
    ],
    case(
        "F.avg_pool1d(x, [4], [3], [2], True), F.adaptive_avg_pool1d(x, [4]), "
        "F.adaptive_max_pool1d(x, [5])",
        x=LINE,
    ),
    *[
        case(
            "F.adaptive_avg_pool2d(x, [1, 1]), F.adaptive_avg_pool2d(x, [3, 9]), "
            "F.adaptive_max_pool2d_with_indices(x, [2, 3])",
            x=x,
        )
        for x in (*IMAGES, IMAGE[0], SMALL.double())
    ],
    case("F.lp_pool2d(x, 2.0, [2, 2])", x=IMAGE),
    case("torch._C._nn.fractional_max_pool2d(x, [2, 2], [3, 4], u)", x=IMAGE, u=uniform(1, 4, 2)),
    case(
        "torch._C._nn.fractional_max_pool2d(x[0], [2, 3], [1, 3], u)", x=IMAGE, u=uniform(1, 4, 2)
    ),
    case(
        "torch._C._nn.fractional_max_pool3d(x, [1, 2, 2], [2, 2, 3], u)",
        x=VOLUME,
        u=uniform(1, 2, 3),
    ),
    case("F.max_pool2d(x, [6, 6])", x=IMAGE, error="too small"),
    case("F.max_pool2d(x, [2, 2], [1, 1], [2, 2])", x=IMAGE, error="padding"),
    case("F.avg_pool2d(x, [2, 2], [0, 1])", x=IMAGE, error="positive"),
]


def resizings(mode, x, size, factors, **options):
    """To a size, and by factors that are and are not whole."""
    rest = "".join(f", {name}={value}" for name, value in options.items())
    targets = (f"size={size}", "scale_factor=2.0", f"scale_factor={factors}")
    return case(
        ", ".join(f"F.interpolate(x, {each}, mode='{mode}'{rest})" for each in targets), x=x
    )


FLAT = (SMALL, channels_last(floats(1, 4, 3, 3)))
CUBE = floats(1, 2, 2, 2, 3)
RESIZING = [
    *[
        each
        for mode in ("nearest", "nearest-exact", "area")
        for each in (
            resizings(mode, LINE, [4], [1.7]),
            *(resizings(mode, x, [5, 3], [1.2, 0.6]) for x in FLAT),
            resizings(mode, CUBE, [3, 1, 4], [1.5, 1.0, 0.7]),
        )
    ],
    *[
        each
        for aligned in (False, True)
        for each in (
            resizings("linear", LINE, [4], [1.7], align_corners=aligned),
            *(
                resizings(m, x, [5, 1], [1.2, 0.6], align_corners=aligned)
                for m in ("bilinear", "bicubic")
                for x in FLAT
            ),
            resizings("trilinear", CUBE, [3, 1, 4], [1.5, 1.0, 0.7], align_corners=aligned),
        )
    ],
    *[
        resizings(m, x, [2, 5], [0.7, 0.8], antialias=True)
        for m in ("bilinear", "bicubic")
        for x in (SMALL, FLAT[1])
    ],
    *[resizings("bilinear", SMALL[:, :1].to(d), [2, 5], [1.5, 1.5]) for d in OTHER_FLOATS],
    resizings("nearest", ints(1, 1, 3, 3, low=0, high=255, dtype=torch.uint8), [2, 5], [1.5, 1.5]),
    case(
        "F.interpolate(x, [6, 8], mode='bilinear'), F.interpolate(x, [6, 8], mode='bicubic')",
        x=ints(1, 3, 3, 4, low=0, high=256, dtype=torch.uint8),
    ),
    resizings("nearest", SPECIAL, [3, 3], [1.5, 1.5]),
    case(
        "F.interpolate(x, scale_factor=1.7, mode='bilinear', recompute_scale_factor=True)", x=SMALL
    ),
    case("F.interpolate(x, size=[0, 2])", x=SMALL, error="positive"),
    printed("torch.upsample_nearest2d(x, [4, 6])", x=SMALL),
    printed("torch.upsample_bilinear2d(x, [4, 6], True)", x=SMALL),
    printed('torch.__interpolate(x, None, 1.5, "bilinear", False, None)', x=SMALL),
    printed('torch.__interpolate(x, [2, 7], None, "nearest", None)', x=SMALL),
]

WARPING = [
    *[
        case(
            "F.grid_sample(x, grid, mode, padding, False), "
            "F.grid_sample(x, grid, mode, padding, True)",
            x=x,
            grid=floats(1, *(2,) * (x.dim() - 2), x.dim() - 2) * 1.5,
            mode=mode,
            padding=padding,
        )
        for x, modes in (
            (SMALL, ("bilinear", "nearest", "bicubic")),
            (CUBE, ("bilinear", "nearest")),
        )
        for mode in modes
        for padding in ("zeros", "border", "reflection")
    ],
    case(
        "F.grid_sample(x, grid, align_corners=False)",
        x=FLAT[1].double(),
        grid=strided(floats(1, 2, 3, 2).double()),
    ),
    case(
        "F.grid_sample(x, grid, align_corners=False)",
        x=SMALL,
        grid=floats(2, 2, 2, 2),
        error="batch",
    ),
    *[
        case(
            "F.affine_grid(a, [2, 1, 3, 4], aligned), F.affine_grid(b, [1, 1, 2, 2, 3], aligned)",
            a=floats(2, 2, 3),
            b=floats(1, 3, 4),
            aligned=aligned,
        )
        for aligned in (False, True)
    ],
    *[
        case(
            "torch.ops.torchvision.deform_conv2d(x, w, offset, mask, b, 2, 1, 1, 0, 1, 2, 2, 2, "
            "masked)",
            x=IMAGE,
            w=floats(2, 2, 3, 2),
            offset=floats(1, 24, 3, 5),
            mask=uniform(1, 12, 3, 5),
            b=floats(2),
            masked=masked,
        )
        for masked in (False, True)
    ],
    printed(
        "ops.torchvision.deform_conv2d(x, w, offset, b, 1, 1, 0, 0, 1, 1, 1, 1)",
        x=SMALL,
        w=floats(3, 2, 2, 2),
        offset=floats(1, 8, 2, 3),
        b=floats(3),
        answer=lambda x, w, offset, b: torchvision.ops.deform_conv2d(x, offset, w, b),
    ),
]

CORNERS = uniform(30, 2, low=0, high=6)
BOXES = torch.cat([CORNERS, CORNERS + uniform(30, 2, low=2, high=6)], 1)
REGIONS = torch.tensor([[0, 1, 1, 9, 7.5], [1, -3, 2, 4.2, 30], [1, 4, 4, 4.1, 4.4]])
FEATURES = floats(2, 4, 5, 6)
DETECTION = [
    *[
        case("torch.ops.torchvision.nms(b, s, t)", b=BOXES, s=s, t=t, needs_data=True)
        for s, t in ((uniform(30), 0.3), (uniform(30), 0.0), (ints(30, low=0, high=3).float(), 0.5))
    ],
    case("torch.ops.torchvision.nms(b, s, 0.5)", b=BOXES[:0], s=floats(0)),
    case("torch.ops.torchvision.nms(b, s, 0.5)", b=BOXES, s=floats(3), error="scores"),
    *[
        case(
            "torch.ops.torchvision.roi_align(x, r, 0.5, 2, 3, -1, False), "
            "torch.ops.torchvision.roi_align(x, r, 0.5, 2, 2, 2, True), "
            "torch.ops.torchvision.ps_roi_align(x, r, 0.5, 2, 2, 2), "
            "torch.ops.torchvision.roi_pool(x, r, 0.5, 2, 3), "
            "torch.ops.torchvision.ps_roi_pool(x, r, 0.5, 2, 2)",
            x=x,
            r=r,
        )
        for x, r in (
            (FEATURES, REGIONS),
            (channels_last(FEATURES).double(), REGIONS.double()),
            (FEATURES, REGIONS[:0]),
        )
    ],
    printed(
        "ops.torchvision.roi_align(x, r, 1., 2, 2, 2, False)",
        x=FEATURES[:1],
        r=REGIONS,
        error="batch has 1",
    ),
    printed("ops.torchvision._new_empty_tensor_op(x, [0, 3])", x=BOXES, answer=floats(0, 3)),
]

CASES = POOLING + RESIZING + WARPING + DETECTION
