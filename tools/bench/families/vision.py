"""Images and volumes."""

from collections.abc import Callable, Sequence

import timm
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchvision.models import detection

from families.common import Built, Call, calibrate_batch_norms, distinct, picture, script, trace


def threshold_in_gap(scores: Tensor, keep: int) -> float:
    """Returns a threshold that about `keep` scores pass, and that rounding will not cross."""
    near = scores.flatten().topk(keep + 10).values[-20:]
    widest = int((near[:-1] - near[1:]).argmax())
    return float(near[widest : widest + 2].mean())


def photographs() -> list[Call]:
    sizes = zip(distinct(8, 360, 600), distinct(8, 420, 640))
    return [([picture(height, width)],) for height, width in sizes]


def ssdlite() -> Built:
    model = detection.ssdlite320_mobilenet_v3_large(weights_backbone=None)
    calls = photographs()
    batch = model.eval().transform([images[0] for (images,) in calls])[0].tensors
    calibrate_batch_norms(model.backbone, batch)
    features = list(model.backbone(batch).values())
    calibrate_batch_norms(model.head, features)
    scores = model.head(features)["cls_logits"].softmax(-1)[..., 1:]
    model.score_thresh = threshold_in_gap(scores, keep=30 * len(calls))
    return script(model, calls)


def faster_rcnn() -> Built:
    model = detection.fasterrcnn_mobilenet_v3_large_320_fpn(
        weights_backbone=None, box_score_thresh=0.0
    )
    calls = photographs()
    images = [images[0] for (images,) in calls]
    calibrate_batch_norms(model.backbone, model.eval().transform(images[:4])[0].tensors)
    model.rpn.head.cls_logits.weight *= 10  # Spreads the scores, so that their order is stable.
    model.roi_heads.box_predictor.cls_score.weight *= 10
    scores = torch.cat([model([image])[0]["scores"] for image in images[:3]])
    model.roi_heads.score_thresh = threshold_in_gap(scores, keep=60)
    return script(model, calls)


class UNet(nn.Module):
    """One level of a U-Net, which holds the levels below it."""

    def __init__(
        self,
        inputs: int,
        widths: Sequence[int],
        block: Callable[[int, int], nn.Module],
        down: nn.Module,
        ups: Sequence[nn.Module],
    ) -> None:
        super().__init__()
        width, *deeper = widths
        below = UNet(width, deeper, block, down, ups[1:]) if ups[1:] else block(width, deeper[0])
        self.encode = block(inputs, width)
        self.below = nn.Sequential(down, below, ups[0])
        self.decode = block(2 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        x = self.encode(x)
        return self.decode(torch.cat([x, self.below(x)], 1))


def unet2d() -> Built:
    def block(inputs: int, outputs: int) -> nn.Module:
        layers: list[nn.Module] = []
        for width in (inputs, outputs):
            layers += [nn.Conv2d(width, outputs, 3, padding=1, bias=False)]
            layers += [nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]
        return nn.Sequential(*layers)

    ups = [
        nn.Sequential(nn.Upsample(scale_factor=2, mode="bilinear"), nn.Conv2d(64, 32, 1)),
        nn.ConvTranspose2d(128, 64, 2, 2),
        nn.ConvTranspose2d(256, 128, 4, 2, 1),
    ]
    body = UNet(3, (32, 64, 128, 256), block, nn.MaxPool2d(2), ups)
    model = nn.Sequential(body, nn.Conv2d(32, 2, 1))
    calibrate_batch_norms(model, picture(96, 96)[None])
    sizes = zip(distinct(8, 12, 19), distinct(8, 13, 20))
    return trace(model, [(picture(8 * height, 8 * width)[None],) for height, width in sizes])


def unet3d() -> Built:
    def block(inputs: int, outputs: int) -> nn.Module:
        layers: list[nn.Module] = []
        for width in (inputs, outputs):
            layers += [nn.Conv3d(width, outputs, 3, padding=1)]
            layers += [nn.InstanceNorm3d(outputs, affine=True), nn.LeakyReLU(inplace=True)]
        return nn.Sequential(*layers)

    ups = [
        nn.Sequential(nn.Conv3d(32, 16, 1), nn.Upsample(scale_factor=2, mode="trilinear")),
        nn.ConvTranspose3d(64, 32, 2, 2),
        nn.ConvTranspose3d(128, 64, 2, 2),
    ]
    body = UNet(1, (16, 32, 64, 128), block, nn.MaxPool3d(2), ups)
    model = nn.Sequential(body, nn.Conv3d(16, 3, 1))
    return trace(model, [(torch.randn(1, 1, 24, 32, 40),) for _ in range(8)])


def resnet_float16() -> Built:
    model = timm.create_model("resnet18", zero_init_last=False)
    calibrate_batch_norms(model, torch.stack([picture(64, 64) for _ in range(8)]))
    return trace(model.half(), [(picture(64, 64)[None].half(),) for _ in range(8)])


class Guarded(nn.Module):
    """One method that also counts its calls, checks a value and takes a changing number."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Conv2d(64, 64, 3, padding=1) for _ in range(6))
        self.steps = 0

    def forward(self, x: Tensor, strength: float) -> Tensor:
        self.steps += 1
        if bool(x.isnan().any()):
            raise ValueError("the input holds NaN")
        for layer in self.layers:
            x = x + strength * F.silu(layer(x))
        return x


def guarded() -> Built:
    model = torch.jit.freeze(torch.jit.script(Guarded().eval()), preserved_attrs=["steps"])
    return model, [(torch.randn(1, 64, 40, 40), 1 - step / 40) for step in range(32)]


def mobilenet_sizes() -> Built:
    model = timm.create_model("mobilenetv2_100")
    calibrate_batch_norms(model, torch.stack([picture(96, 96) for _ in range(8)]))
    sizes = zip(distinct(24, 160, 288), distinct(24, 160, 288))
    return trace(model, [(picture(height, width)[None],) for height, width in sizes])
