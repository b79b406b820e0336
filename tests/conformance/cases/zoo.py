"""Whole models with random weights: groups "bench", "zoo", "quantized" and "autograd".

    zoo.py OUT_DIR [NAME...]        NAME is a group, a case, or "group/case"

Each case is checked both ways before it is written: a float64 run must match its answer with room
to spare, as must a run with 1e-6 noise on the input, and the answer for another input must not.
"""

import argparse
import copy
import dataclasses
import math
import os
import shutil
import sys
import warnings
import zlib
from typing import Any, Callable, Dict, List, Optional, Tuple

import caselib
import check
import timm
import torch
import torch.nn.functional as F
import torchaudio
import torchvision
import transformers
from torch import Tensor, nn
from transformers.integrations.executorch import sdpa_mask_without_vmap

Inputs = Tuple[Any, ...]
Draw = Callable[[], Inputs]
Export = Callable[[nn.Module, Inputs], torch.jit.ScriptModule]


# Making and checking a case.


def traced(model: nn.Module, inputs: Inputs) -> torch.jit.ScriptModule:
    return torch.jit.trace(model, inputs, check_trace=False, strict=False)


def scripted(model: nn.Module, inputs: Inputs) -> torch.jit.ScriptModule:
    return torch.jit.script(model)


def answer(model: Callable, inputs: Inputs) -> Any:
    with torch.jit.optimized_execution(False):
        result = map_floats(Tensor.detach, model(*copy.deepcopy(inputs)))
    return tuple(result) if isinstance(result, tuple) else result  # Named tuples do not pickle.


def in_float64(model: nn.Module, path: str, inputs: Inputs) -> List[Any]:
    torch.set_default_dtype(torch.float64)
    try:
        return [answer(model.double(), cast(inputs, torch.float64))]
    finally:
        torch.set_default_dtype(torch.float32)


@dataclasses.dataclass
class Case:
    """A float32 model, a source of random inputs, and the way to make an archive of the two."""

    model: nn.Module
    draw: Draw
    export: Export = traced
    dtype: Optional[torch.dtype] = None  # Of the saved weights and inputs, when not float32.
    tolerance: Optional[float] = None
    adjust: Optional[Callable[[nn.Module], None]] = None  # Runs after `randomise`.
    rivals: Callable[[nn.Module, str, Inputs], List[Any]] = in_float64  # Other right answers.
    margin: float = 5  # The tolerance is at least this many times the rivals' distance.


CASES: Dict[str, Callable[[], Case]] = {}


def registrar(table: Dict[str, Callable[[], Case]], group: str) -> Callable[[Callable], Callable]:
    """Returns a decorator that files a function under its name; its docstring describes the case."""

    def register(build: Callable[[], Case]) -> Callable[[], Case]:
        table[f"{group}/{build.__name__}"] = build
        return build

    return register


def leaves(value: Any) -> List[Any]:
    return [leaf for leaf in torch.utils._pytree.tree_leaves(value) if leaf is not None]


def map_floats(change: Callable[[Tensor], Tensor], value: Any) -> Any:
    each = lambda x: change(x) if x.is_floating_point() else x
    return torch.utils._pytree.tree_map_only(Tensor, each, value)


def cast(value: Any, dtype: torch.dtype) -> Any:
    return map_floats(lambda x: x.detach().to(dtype, copy=True), value)


def distance(got: Any, want: Any) -> float:
    """Returns the smallest tolerance under which check.py would find the two tensor trees equal."""
    worst = 0.0
    for mine, theirs in zip(leaves(got), leaves(want), strict=True):
        if not isinstance(theirs, Tensor):
            worst = worst if mine == theirs else math.inf
        elif mine.shape != theirs.shape:
            return math.inf
        elif not (theirs.is_floating_point() or theirs.is_complex()):
            worst = worst if torch.equal(mine, theirs) else math.inf
        elif theirs.numel():
            mine, theirs = mine.to(torch.complex128), theirs.to(torch.complex128)
            scale = theirs.abs() + theirs.abs().square().mean().sqrt()
            error = ((mine - theirs).abs() / scale.clamp_min(1e-300)).nan_to_num(math.inf)
            worst = max(worst, float(error.max()))
    return worst


def randomise(model: nn.Module, inputs: Inputs) -> None:
    """Gives `model` weights under which every layer matters and activations stay near unit size.

    Libraries initialise for training: biases and last layers are zero, layer scales are 1e-6 and
    attention is flat. A runtime could skip those parts and still match.
    """
    dense = (nn.Linear, nn.modules.conv._ConvNd, transformers.pytorch_utils.Conv1D)
    batch_norms = (nn.modules.batchnorm._BatchNorm, torchvision.ops.FrozenBatchNorm2d)
    for module in model.modules():
        for name, weight in module.named_parameters(recurse=False):
            if "bias" in name and weight.dim() == 1:
                weight.normal_(0, 0.1)
            elif isinstance(module, (nn.Embedding, nn.EmbeddingBag)):
                weight.normal_(0, 0.5)
            elif isinstance(module, (*dense, nn.MultiheadAttention, nn.RNNBase, nn.RNNCellBase)):
                weight.normal_(0, weight[0].numel() ** -0.5)
            elif bool((weight == 1).all()) or isinstance(module, batch_norms):
                weight.uniform_(0.6, 1.2)
            elif weight.abs().max() < 0.2:
                weight.normal_(0, 0.3)

    def scale_to_unit(module: nn.Module, args: Inputs, output: Tensor) -> Tensor:
        hooks.pop(module).remove()
        size = max(float(output.square().mean().sqrt()), 1e-3)
        for weight in module.parameters(recurse=False):
            weight.data /= size
        return output / size

    def fit_statistics(module: nn.Module, args: Inputs) -> None:
        # Only half of the mean goes: exact centring makes a deep random network chaotic.
        hooks.pop(module).remove()
        channels = args[0].transpose(0, 1).flatten(1)
        mean = 0.5 * channels.mean(1)
        variance = (channels - mean[:, None]).square().mean()
        module.running_mean.copy_(mean + 0.1 * variance.sqrt() * torch.randn_like(mean))
        module.running_var.uniform_(0.6, 1.4).mul_(variance)

    hooks = {}
    for module in model.modules():
        if isinstance(module, dense):
            hooks[module] = module.register_forward_hook(scale_to_unit)
        elif isinstance(module, batch_norms):
            hooks[module] = module.register_forward_pre_hook(fit_statistics)
    model(*copy.deepcopy(inputs))
    for hook in hooks.values():
        hook.remove()


def generate(root: str, name: str, build: Callable[[], Case]) -> str:
    """Writes one case and returns a line about it. Raises if the case would be a poor test."""
    torch.manual_seed(zlib.crc32(name.encode()))
    case = build()
    model, dtype = case.model.eval(), case.dtype or torch.float32
    inputs, other = case.draw(), case.draw()
    randomise(model, inputs)
    if case.adjust:
        case.adjust(model)
    model, inputs, other = model.to(dtype), cast(inputs, dtype), cast(other, dtype)

    path = caselib.folder(root, name)
    case.export(model, copy.deepcopy(inputs)).save(os.path.join(path, "model.pt"))
    saved = torch.jit.load(os.path.join(path, "model.pt"))
    expected = answer(saved, inputs)
    tolerance = case.tolerance or check.TOLERANCE[dtype]

    rounding = max(distance(rival, expected) for rival in case.rivals(model, path, inputs))
    change = distance(answer(saved, other), expected)
    # Sorting, thresholds and argmax can turn a last-place difference into another answer.
    nudge = lambda x: x * (1 + 1e-6 * torch.randn_like(x))
    trials = 3 if dtype == torch.float32 else 0
    nudged = [answer(saved, map_floats(nudge, inputs)) for _ in range(trials)]
    shake = max((distance(result, expected) for result in nudged), default=0.0)
    summary = f"tolerance {tolerance:g}, rounding {rounding:.1e}, noise {shake:.1e}, other input {change:.1e}"
    if rounding * case.margin > tolerance or shake > tolerance or change < case.margin * tolerance:
        raise ValueError(summary)
    caselib.write(path, build.__doc__, inputs=inputs, expected=expected, tolerance=case.tolerance)
    return summary


def main(table: Dict[str, Callable[[], Case]], write: Callable[..., str] = generate) -> int:
    parser = argparse.ArgumentParser(description="Writes conformance cases for whole models.")
    parser.add_argument("out_dir")
    parser.add_argument("names", nargs="*", help='groups, cases or "group/case"; all by default')
    args = parser.parse_args()
    spellings = {name: {name, *name.split("/")} for name in table}
    if unknown := set(args.names).difference(*spellings.values()):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    torch.set_num_threads(1)
    # The masks that transformers builds by default use vmap, which cannot be traced.
    transformers.masking_utils.sdpa_mask = sdpa_mask_without_vmap
    transformers.AttentionMaskInterface.register("sdpa", sdpa_mask_without_vmap)

    failures = 0
    for name, build in table.items():
        if args.names and not spellings[name].intersection(args.names):
            continue
        try:
            with torch.no_grad():
                print(f"{name}: {write(args.out_dir, name, build)}", flush=True)
        except Exception as failure:
            shutil.rmtree(os.path.join(args.out_dir, name), ignore_errors=True)
            print(f"FAILED {name}: {type(failure).__name__}: {failure}", flush=True)
            failures += 1
    return 1 if failures else 0


# Inputs and wrappers.


def picture(*shape: int) -> Tensor:
    """Returns blobs plus grain. Pooling would average pure noise to much the same answer each time."""
    coarse = torch.randn(*shape[:2], *[4] * (len(shape) - 2))
    return F.interpolate(coarse, size=shape[2:]) * 0.8 + torch.randn(shape) * 0.6


def pictures(*shape: int) -> Draw:
    return lambda: (picture(*shape),)


def noise(*shape: int) -> Draw:
    return lambda: (torch.randn(shape),)


def sentences(batch: int, length: int, vocabulary: int, padding: int = 3) -> Draw:
    """Draws token ids and an attention mask that hides the last row's final `padding` tokens."""
    mask = torch.ones(batch, length, dtype=torch.int64)
    mask[-1, length - padding :] = 0
    return lambda: (torch.randint(3, vocabulary, (batch, length)), mask)


class Keywords(nn.Module):
    """Calls a transformers model with named arguments and returns the named fields of its output."""

    def __init__(self, model: nn.Module, arguments: str, fields: str) -> None:
        super().__init__()
        self.model, self.arguments, self.fields = model, arguments.split(), fields.split()

    def forward(self, *inputs: Tensor) -> Any:
        output = self.model(**dict(zip(self.arguments, inputs)))
        results = tuple(output[field] for field in self.fields)
        return results if len(results) > 1 else results[0]


def scaling(factor: float, *layers: str) -> Callable[[nn.Module], None]:
    """Returns an adjustment that scales each parameter whose name contains one of `layers`."""

    def adjust(model: nn.Module) -> None:
        for name, weight in model.named_parameters():
            if any(layer in name for layer in layers):
                weight *= factor

    return adjust


def mlp(widths: List[int], activation: Callable[[], nn.Module]) -> nn.Sequential:
    layers = [part for pair in zip(widths, widths[1:]) for part in (nn.Linear(*pair), activation())]
    return nn.Sequential(*layers[:-1])


# Group "bench": full-size models whose speed is measured.

bench = registrar(CASES, "bench")
IMAGE = pictures(1, 3, 224, 224)


def bert(**sizes: int) -> Case:
    model = transformers.BertModel(transformers.BertConfig(**sizes))
    wrapped = Keywords(model, "input_ids attention_mask", "last_hidden_state pooler_output")
    # With full-strength branches, all tokens of a deep post-norm network converge on one vector.
    draw = sentences(1, 128, model.config.vocab_size, padding=8)
    return Case(wrapped, draw, adjust=scaling(0.3, "output.dense"))


class Recurrent(nn.Module):
    """Returns a recurrent layer's output at every step."""

    def __init__(self, layer: nn.RNNBase) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, x: Tensor) -> Tensor:
        return self.layer(x)[0]


class CausalBlock(nn.Module):
    def __init__(self, inputs: int, channels: int, dilation: int) -> None:
        super().__init__()
        self.history = 2 * dilation
        self.conv = nn.Conv1d(inputs, channels, 3, dilation=dilation)
        self.norm = nn.BatchNorm1d(channels)
        self.activation = nn.PReLU(channels)
        self.skip = nn.Conv1d(inputs, channels, 1, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.activation(self.norm(self.conv(F.pad(x, [self.history, 0])))) + self.skip(x)


@bench
def resnet18() -> Case:
    """ResNet-18 on one 224x224 image, traced."""
    return Case(torchvision.models.resnet18(), IMAGE)


@bench
def resnet50() -> Case:
    """ResNet-50 on one 224x224 image, traced."""
    return Case(torchvision.models.resnet50(), IMAGE)


@bench
def mobilenet_v2() -> Case:
    """MobileNetV2 on one 224x224 image, traced."""
    return Case(torchvision.models.mobilenet_v2(), IMAGE)


@bench
def efficientnet_b0() -> Case:
    """EfficientNet-B0 on one 224x224 image, traced."""
    return Case(torchvision.models.efficientnet_b0(), IMAGE)


@bench
def vit_small() -> Case:
    """timm's ViT-S/16 on one 224x224 image, traced."""
    return Case(timm.create_model("vit_small_patch16_224"), IMAGE)


@bench
def minilm() -> Case:
    """A BERT of 6 layers by 384 on 128 tokens, traced."""
    return bert(
        num_hidden_layers=6, hidden_size=384, num_attention_heads=12, intermediate_size=1536
    )


@bench
def bert_base() -> Case:
    """BERT-base on 128 tokens, traced."""
    return bert()


@bench
def lstm() -> Case:
    """An LSTM of 2 layers by 256 on 100 steps of 80 features, traced."""
    return Case(Recurrent(nn.LSTM(80, 256, num_layers=2, batch_first=True)), noise(1, 100, 80))


@bench
def policy_mlp() -> Case:
    """A robot control policy, 48-512-256-128-12 with ELU, traced."""
    return Case(mlp([48, 512, 256, 128, 12], nn.ELU), noise(1, 48))


@bench
def tcn() -> Case:
    """An audio effect of 8 dilated causal convolutions by 32 channels on 512 samples, traced."""
    blocks = [CausalBlock(32 if i else 1, 32, 2**i) for i in range(8)]
    return Case(nn.Sequential(*blocks, nn.Conv1d(32, 1, 1), nn.Tanh()), noise(1, 1, 512))


# Group "zoo": small versions of real architectures. First vision.

zoo = registrar(CASES, "zoo")
vision = torchvision.models
detection = torchvision.models.detection


def small_resnet(**options: Any) -> nn.Module:
    return vision.ResNet(vision.resnet.Bottleneck, [1, 1, 1, 1], 20, width_per_group=8, **options)


def small_swin() -> nn.Module:
    return vision.SwinTransformer([4, 4], 24, [2, 2, 2], [2, 3, 4], [4, 4], num_classes=20)


def small_convnext() -> nn.Module:
    stage = vision.convnext.CNBlockConfig
    return vision.ConvNeXt([stage(16, 32, 1), stage(32, 64, 2), stage(64, None, 1)], num_classes=20)


@zoo
def resnet_scripted() -> Case:
    """A bottleneck ResNeXt with a dilated last stage, scripted."""
    model = small_resnet(groups=2, replace_stride_with_dilation=[False, False, True])
    return Case(model, pictures(2, 3, 64, 80), scripted)


@zoo
def densenet_scripted() -> Case:
    """A DenseNet, scripted: lists of tensors, concatenation and average pooling."""
    return Case(vision.DenseNet(8, (2, 3, 3), 16, num_classes=20), pictures(2, 3, 64, 64), scripted)


@zoo
def convnext_scripted() -> Case:
    """A ConvNeXt, scripted: depthwise 7x7 convolution and layer norm on permuted tensors."""
    return Case(small_convnext(), pictures(2, 3, 64, 64), scripted)


@zoo
def swin_scripted() -> Case:
    """A Swin transformer on an image that its windows do not divide, scripted."""
    return Case(small_swin(), pictures(2, 3, 72, 88), scripted)


@zoo
def swin_traced() -> Case:
    """A Swin transformer, traced: its size arithmetic becomes operators on 0-d tensors."""
    return Case(small_swin(), pictures(1, 3, 72, 88))


@zoo
def shufflenet_scripted() -> Case:
    """ShuffleNetV2 x0.5, scripted."""
    return Case(vision.shufflenet_v2_x0_5(num_classes=20), pictures(2, 3, 64, 64), scripted)


@zoo
def regnet_traced() -> Case:
    """A RegNetY, traced: grouped convolution and squeeze-and-excitation."""
    blocks = vision.regnet.BlockParams.from_init_params(6, 24, 16.0, 2.0, 8, se_ratio=0.25)
    return Case(vision.RegNet(blocks, num_classes=20), pictures(2, 3, 64, 64))


@zoo
def googlenet_scripted() -> Case:
    """GoogLeNet, scripted: it warns, then returns a named tuple with None in it."""
    model = vision.GoogLeNet(20, aux_logits=False, transform_input=True, init_weights=False)
    return Case(model, pictures(1, 3, 75, 75), scripted)


@zoo
def mobilenet_v3_traced() -> Case:
    """MobileNetV3-small, traced: hardswish and hardsigmoid."""
    return Case(vision.mobilenet_v3_small(num_classes=20), pictures(2, 3, 96, 96))


@zoo
def deeplab_scripted() -> Case:
    """DeepLabV3 segmentation on MobileNetV3, scripted: it returns a dictionary."""
    options = dict(weights_backbone=None, num_classes=5, aux_loss=True)
    model = vision.segmentation.deeplabv3_mobilenet_v3_large(**options)
    return Case(model, pictures(1, 3, 97, 129), scripted)


@zoo
def lraspp_traced() -> Case:
    """LR-ASPP segmentation on MobileNetV3, traced: it returns a dictionary."""
    model = vision.segmentation.lraspp_mobilenet_v3_large(weights_backbone=None, num_classes=5)
    return Case(model, pictures(1, 3, 96, 128))


def pyramid(**options: Any) -> nn.Module:
    """Returns a thin residual network under a feature pyramid of 32 channels."""
    widths, block = [16, 16, 24, 32, 48], vision.resnet.BasicBlock
    norm = torchvision.ops.FrozenBatchNorm2d
    stages = [torchvision.ops.Conv2dNormActivation(3, widths[0], 3, 2, norm_layer=norm)]
    for wide, wider in zip(widths, widths[1:]):
        stages.append(block(wide, wider, 2, nn.Conv2d(wide, wider, 1, 2), norm_layer=norm))
    levels = options.pop("levels", [1, 2, 3, 4])
    names = {str(level): str(i) for i, level in enumerate(levels)}
    channels = [widths[level] for level in levels]
    return detection.backbone_utils.BackboneWithFPN(
        nn.Sequential(*stages), names, channels, 32, **options
    )


def region_pool(size: int) -> nn.Module:
    """Returns a pooler that spreads the boxes of a small image over all levels of the pyramid."""
    return torchvision.ops.MultiScaleRoIAlign(["0", "1", "2", "3"], size, 2, canonical_scale=48)


def two_stage_options() -> Dict[str, Any]:
    """Returns the arguments of a small R-CNN. Few boxes make near ties among their scores rare."""
    sizes = tuple((size,) for size in (16, 32, 48, 64, 96))
    return dict(
        min_size=128,
        max_size=192,
        rpn_anchor_generator=detection.rpn.AnchorGenerator(sizes, ((0.5, 1.0, 2.0),) * 5),
        rpn_pre_nms_top_n_test=20,
        rpn_post_nms_top_n_test=30,
        box_roi_pool=region_pool(7),
        box_head=detection.faster_rcnn.TwoMLPHead(32 * 7 * 7, 64),
        box_predictor=detection.faster_rcnn.FastRCNNPredictor(64, 4),
        box_detections_per_img=12,
    )


def detector(model: nn.Module, *sizes: Tuple[int, int]) -> Case:
    """Makes a case of a torchvision detector, which when scripted returns (losses, detections).

    Sizes must rescale by a power of two, or the rescaled size hangs on how the factor is rounded.
    """

    def draw() -> Inputs:
        return ([picture(1, 3, *size)[0].sigmoid() for size in sizes],)

    def centre(layer: nn.Module, args: Inputs, logits: Tensor) -> None:
        layer.bias -= logits.mean(0)

    def adjust(model: nn.Module) -> None:
        # Unit-sized offsets would throw most boxes out of the image.
        scaling(0.2, "rpn.head.bbox_pred", "bbox_reg")(model)
        if hasattr(model, "roi_heads"):  # Or else one class wins every box.
            with model.roi_heads.box_predictor.cls_score.register_forward_hook(centre):
                model(*draw())

    def rivals(model: nn.Module, path: str, inputs: Inputs) -> List[Any]:
        # Noise on the padded batch also exposes ties among boxes that see only padding.
        add_noise = lambda _, args: args[0] + 1e-6 * torch.randn_like(args[0])
        with model.backbone.register_forward_pre_hook(add_noise):
            found = [answer(model, inputs) for _ in range(5)]
        for scores in (image["scores"] for image in found[0]):
            if len(scores) < 3 or scores.diff().abs().min() < 2e-5:
                raise ValueError("too few detections, or two with nearly the same score")
        return found + in_float64(model, path, inputs)

    return Case(model, draw, scripted, adjust=adjust, rivals=rivals)


@zoo
def fasterrcnn_scripted() -> Case:
    """Faster R-CNN on a list of two images, scripted: torchvision::nms and roi_align."""
    return detector(detection.FasterRCNN(pyramid(), **two_stage_options()), (64, 90), (300, 256))


@zoo
def maskrcnn_scripted() -> Case:
    """Mask R-CNN, scripted: it pastes a mask for each detection."""
    model = detection.MaskRCNN(
        pyramid(),
        mask_roi_pool=region_pool(14),
        mask_head=detection.mask_rcnn.MaskRCNNHeads(32, (16, 16), 1),
        mask_predictor=detection.mask_rcnn.MaskRCNNPredictor(16, 16, 4),
        **two_stage_options(),
    )
    return detector(model, (64, 90))


@zoo
def retinanet_scripted() -> Case:
    """RetinaNet, scripted: top-k on each level, then torchvision::nms."""
    extra = torchvision.ops.feature_pyramid_network.LastLevelP6P7(32, 32)
    backbone = pyramid(levels=[2, 3, 4], extra_blocks=extra)
    model = detection.RetinaNet(backbone, 4, 128, 192, topk_candidates=8, detections_per_img=30)
    return detector(model, (64, 90))


@zoo
def ssdlite_scripted() -> Case:
    """SSDlite on MobileNetV3 at 320x320, scripted: default boxes and torchvision::nms."""
    options = dict(num_classes=4, topk_candidates=40, detections_per_img=30)
    return detector(
        detection.ssdlite320_mobilenet_v3_large(weights_backbone=None, **options), (200, 260)
    )


@zoo
def video_conv3d_scripted() -> Case:
    """A residual video classifier with full and (2+1)-d convolution and 3-d pooling, scripted."""
    video = vision.video.resnet
    model = nn.Sequential(
        torchvision.ops.Conv3dNormActivation(3, 16, (3, 7, 7), (1, 2, 2), (1, 3, 3)),
        nn.MaxPool3d((1, 3, 3), (1, 2, 2), (0, 1, 1)),
        video.BasicBlock(16, 16, video.Conv3DSimple),
        video.BasicBlock(16, 24, video.Conv2Plus1D, 2, nn.Conv3d(16, 24, 1, 2)),
        nn.AvgPool3d(2),
        video.BasicBlock(24, 24, video.Conv3DNoTemporal),
        nn.AdaptiveAvgPool3d(1),
        nn.Flatten(),
        nn.Linear(24, 20),
    )
    return Case(model, pictures(2, 3, 8, 48, 48), scripted)


class UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        block = lambda a, b, norm: nn.Sequential(
            nn.Conv2d(a, b, 3, padding=1, padding_mode="reflect"),
            norm,
            nn.LeakyReLU(0.2, inplace=True),
        )
        widths = [3, 8, 16, 24]
        self.down = nn.ModuleList(
            block(a, b, nn.GroupNorm(4, b)) for a, b in zip(widths, widths[1:])
        )
        self.middle = block(24, 24, nn.BatchNorm2d(24))
        self.grow = nn.ModuleList(
            [
                nn.ConvTranspose2d(24, 24, 3, stride=2, padding=1, output_padding=1),
                nn.Upsample(scale_factor=2, mode="bilinear", align_corners=True),
                nn.Upsample(scale_factor=2, mode="nearest"),
            ]
        )
        pairs = [(48, 16), (32, 8), (16, 8)]
        self.up = nn.ModuleList(block(a, b, nn.InstanceNorm2d(b, affine=True)) for a, b in pairs)
        self.head = nn.Sequential(nn.Conv2d(8, 8, 1), nn.PixelShuffle(2))

    def forward(self, x: Tensor) -> Tensor:
        skips: List[Tensor] = []
        for down in self.down:
            skips.append(down(x))
            x = F.max_pool2d(skips[-1], 2)
        x = self.middle(x)
        for grow, up in zip(self.grow, self.up):
            x, skip = grow(x), skips.pop()
            x = F.pad(x, [0, skip.size(3) - x.size(3), 0, skip.size(2) - x.size(2)])
            x = up(torch.cat([skip, x], dim=1))
        return self.head(x)


@zoo
def unet_scripted() -> Case:
    """A U-Net on an odd-sized image, scripted: transposed convolution, upsampling, three norms."""
    return Case(UNet(), pictures(2, 3, 45, 62), scripted)


@zoo
def unet_traced() -> Case:
    """A U-Net on an odd-sized image, traced."""
    return Case(UNet(), pictures(1, 3, 45, 62))


# Language and speech.

WORDS = 300
SMALL = dict(hidden_size=64, num_hidden_layers=2, num_attention_heads=4, intermediate_size=96)


def causal_language_model(model: nn.Module) -> Case:
    model.config.use_cache = False
    return Case(Keywords(model, "input_ids attention_mask", "logits"), sentences(2, 17, WORDS))


def translator(model: nn.Module) -> Case:
    model.config.use_cache = False
    arguments = "input_ids attention_mask decoder_input_ids"
    wrapped = Keywords(model, arguments, "logits encoder_last_hidden_state")
    return Case(wrapped, lambda: (*sentences(2, 21, WORDS)(), torch.randint(3, WORDS, (2, 9))))


@zoo
def gpt2_traced() -> Case:
    """GPT-2 on a padded batch, traced."""
    config = transformers.GPT2Config(
        vocab_size=WORDS, n_positions=64, n_embd=64, n_layer=2, n_head=4
    )
    return causal_language_model(transformers.GPT2LMHeadModel(config))


@zoo
def llama_traced() -> Case:
    """Llama on a padded batch, traced: rotary positions, grouped-query attention and RMS norm."""
    config = transformers.LlamaConfig(vocab_size=WORDS, num_key_value_heads=2, **SMALL)
    return causal_language_model(transformers.LlamaForCausalLM(config))


@zoo
def t5_traced() -> Case:
    """T5's encoder and decoder, traced: bucketed relative positions."""
    sizes = dict(
        d_model=64, d_kv=8, d_ff=96, num_layers=2, num_heads=4, feed_forward_proj="gated-gelu"
    )
    return translator(
        transformers.T5ForConditionalGeneration(transformers.T5Config(WORDS, **sizes))
    )


def encoder_decoder_sizes() -> Dict[str, int]:
    sizes = dict(layers=2, attention_heads=4, ffn_dim=96)
    both = {
        f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()
    }
    return dict(d_model=64, **both)


@zoo
def whisper_traced() -> Case:
    """Whisper's encoder and decoder, traced."""
    tokens = dict(pad_token_id=0, bos_token_id=1, eos_token_id=2, decoder_start_token_id=1)
    config = transformers.WhisperConfig(
        WORDS, max_source_positions=50, use_cache=False, **tokens, **encoder_decoder_sizes()
    )
    model = transformers.WhisperForConditionalGeneration(config)
    draw = lambda: (torch.randn(1, 80, 100), torch.randint(3, WORDS, (1, 9)))
    return Case(Keywords(model, "input_features decoder_input_ids", "logits"), draw)


@zoo
def clip_traced() -> Case:
    """CLIP on three texts and two images, traced."""
    text, image = (
        dict(vocab_size=WORDS, eos_token_id=2, **SMALL),
        dict(image_size=64, patch_size=16, **SMALL),
    )
    model = transformers.CLIPModel(transformers.CLIPConfig(text, image, projection_dim=32))
    fields = "logits_per_image text_embeds image_embeds"
    wrapped = Keywords(model, "input_ids attention_mask pixel_values", fields)
    return Case(wrapped, lambda: (*sentences(3, 12, WORDS)(), picture(2, 3, 64, 64)))


@zoo
def wav2vec2_traced() -> Case:
    """wav2vec 2.0 with a CTC head, traced: strided 1-d convolution and weight norm."""
    config = transformers.Wav2Vec2Config(conv_dim=(32,) * 7, num_conv_pos_embeddings=16, **SMALL)
    return Case(
        Keywords(transformers.Wav2Vec2ForCTC(config), "input_values", "logits"), noise(1, 8000)
    )


class CachedLayer(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        self.qkv = nn.Linear(width, 3 * width)
        self.out = nn.Linear(width, width)
        self.feed = nn.Sequential(nn.LayerNorm(width), mlp([width, 2 * width, width], nn.GELU))

    def forward(self, x: Tensor, cache: Tensor, start: int) -> Tensor:
        batch, length, width = x.shape
        end = start + length
        qkv = self.qkv(self.norm(x)).view(batch, length, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        cache[:, :, :, start:end] = qkv[1:]
        keys, values = cache[:, :, :, :end].unbind(0)
        scores = qkv[0] @ keys.transpose(-1, -2) / math.sqrt(width // self.heads)
        if length > 1:
            future = torch.ones(length, end, dtype=torch.bool, device=x.device).triu(start + 1)
            scores = scores.masked_fill(future, float("-inf"))
        x = x + self.out(
            (scores.softmax(-1) @ values).transpose(1, 2).reshape(batch, length, width)
        )
        return x + self.feed(x)


class GreedyDecoder(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.head_width = heads, width // heads
        self.words, self.places = nn.Embedding(WORDS, width), nn.Embedding(64, width)
        self.layers = nn.ModuleList(CachedLayer(width, heads) for _ in range(2))
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, WORDS))

    def forward(self, prompt: Tensor, limit: int) -> Tuple[Tensor, Tensor]:
        batch, room = prompt.size(0), prompt.size(1) + limit
        caches = self.words.weight.new_zeros(
            [len(self.layers), 2, batch, self.heads, room, self.head_width]
        )
        done = torch.zeros(batch, dtype=torch.bool, device=prompt.device)
        tokens, start = prompt, 0
        chosen: List[Tensor] = []
        scores: List[Tensor] = []
        while len(chosen) < limit:
            end = start + tokens.size(1)
            x = self.words(tokens) + self.places(torch.arange(start, end, device=prompt.device))
            for i, layer in enumerate(self.layers):
                x = layer(x, caches[i], start)
            score, best = self.head(x[:, -1]).log_softmax(-1).max(-1)
            chosen.append(torch.where(done, torch.zeros_like(best), best))
            scores.append(score)
            done |= best == 2
            if bool(done.all()):
                break
            tokens, start = best.unsqueeze(1), end
        return torch.stack(chosen, 1), torch.stack(scores, 1)


@zoo
def greedy_decoder_scripted() -> Case:
    """A scripted loop that generates 20 tokens, writing keys and values into a cache in place."""
    return Case(GreedyDecoder(64, 4), lambda: (torch.randint(3, WORDS, (2, 6)), 20), scripted)


class Seq2Seq(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.transformer = nn.Transformer(48, 4, 2, 2, 96)

    def forward(self, source: Tensor, target: Tensor, padding: Tensor) -> Tensor:
        future = target.new_full([target.size(0), target.size(0)], float("-inf")).triu(1)
        return self.transformer(
            source,
            target,
            tgt_mask=future,
            src_key_padding_mask=padding,
            memory_key_padding_mask=padding,
        )


def padding_mask(length: int, *lengths: int) -> Tensor:
    return torch.arange(length) >= torch.tensor(lengths)[:, None]


@zoo
def transformer_scripted() -> Case:
    """nn.Transformer with causal and padding masks, scripted."""
    draw = lambda: (torch.randn(11, 2, 48), torch.randn(7, 2, 48), padding_mask(11, 11, 8))
    return Case(Seq2Seq(), draw, scripted)


def small_encoder() -> nn.Module:
    layer = nn.TransformerEncoderLayer(
        48, 4, 96, activation="gelu", batch_first=True, norm_first=True
    )
    return nn.TransformerEncoder(layer, 2, nn.LayerNorm(48), enable_nested_tensor=False)


@zoo
def transformer_encoder_scripted() -> Case:
    """A batch-first nn.TransformerEncoder, scripted: without gradients it takes the fused operator."""
    return Case(small_encoder(), noise(2, 13, 48), scripted)


class Attention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.own = nn.MultiheadAttention(32, 4, batch_first=True)
        self.cross = nn.MultiheadAttention(
            32, 2, kdim=20, vdim=20, add_bias_kv=True, batch_first=True
        )

    def forward(
        self, x: Tensor, memory: Tensor, padding: Tensor
    ) -> Tuple[Tensor, Optional[Tensor], Optional[Tensor]]:
        y, own = self.own(x, x, x)
        y, cross = self.cross(
            x + y, memory, memory, key_padding_mask=padding, average_attn_weights=False
        )
        return y, own, cross


@zoo
def multihead_attention_scripted() -> Case:
    """nn.MultiheadAttention as self- and cross-attention, scripted, returning its weights too."""
    draw = lambda: (torch.randn(2, 7, 32), torch.randn(2, 10, 20), padding_mask(10, 6, 10))
    return Case(Attention(), draw, scripted)


class PackedTagger(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(WORDS, 24, padding_idx=0)
        self.gru = nn.GRU(24, 32, num_layers=2, bidirectional=True, batch_first=True)
        self.head = nn.Linear(64, 9)

    def forward(self, tokens: Tensor, lengths: Tensor) -> Tuple[Tensor, Tensor]:
        packed = nn.utils.rnn.pack_padded_sequence(
            self.words(tokens), lengths, True, enforce_sorted=False
        )
        packed, state = self.gru(packed)
        padded, _ = nn.utils.rnn.pad_packed_sequence(packed, batch_first=True)
        return self.head(padded), state


@zoo
def gru_packed_scripted() -> Case:
    """A bidirectional GRU on packed sequences of unsorted lengths, scripted."""
    draw = lambda: (torch.randint(1, WORDS, (4, 12)), torch.tensor([7, 12, 1, 9]))
    return Case(PackedTagger(), draw, scripted)


class AudioFrontEnd(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        audio = torchaudio.transforms
        self.resample = audio.Resample(12000, 16000)
        self.mel = audio.MelSpectrogram(16000, 400, hop_length=160, n_mels=40)
        self.decibels = audio.AmplitudeToDB(top_db=40.0)
        self.deltas = audio.ComputeDeltas()
        self.mfcc = audio.MFCC(12000, 13, melkwargs=dict(n_fft=256, n_mels=23))

    def forward(self, wave: Tensor) -> Tuple[Tensor, Tensor, Tensor]:
        mel = self.decibels(self.mel(self.resample(wave)))
        return mel, self.deltas(mel), self.mfcc(wave)


@zoo
def mel_front_end_scripted() -> Case:
    """torchaudio's resampling, mel spectrogram, deltas and MFCC, scripted."""
    return Case(AudioFrontEnd(), noise(2, 6000), scripted)


class Denoiser(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("window", torch.hann_window(128))
        self.lstm = nn.LSTM(65, 32, batch_first=True)
        self.mask = nn.Linear(32, 65)

    def forward(self, wave: Tensor) -> Tensor:
        spectrum = torch.stft(wave, 128, 32, window=self.window, return_complex=True)
        hidden, _ = self.lstm(spectrum.abs().log1p().transpose(1, 2))
        spectrum = spectrum * self.mask(hidden).sigmoid().transpose(1, 2)
        return torch.istft(spectrum, 128, 32, window=self.window, length=wave.size(-1))


@zoo
def stft_denoiser_scripted() -> Case:
    """STFT, an LSTM that masks the complex spectrum, and inverse STFT, scripted."""
    return Case(Denoiser(), noise(2, 2000), scripted)


# Tables, graphs, other dtypes and frozen modules.


class Dlrm(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.bags = nn.ModuleList(
            nn.EmbeddingBag(100, 16, mode=mode) for mode in ("sum", "mean", "max")
        )
        self.weighted = nn.EmbeddingBag(100, 16, mode="sum")
        self.bottom, self.top = mlp([13, 32, 16], nn.ReLU), mlp([26, 32, 1], nn.ReLU)

    def forward(
        self, dense: Tensor, ids: List[Tensor], offsets: List[Tensor], weights: Tensor
    ) -> Tensor:
        features = [self.bottom(dense), self.weighted(ids[3], offsets[3], weights)]
        for i, bag in enumerate(self.bags):
            features.append(bag(ids[i], offsets[i]))
        stacked = torch.stack(features, 1)
        pairs = torch.tril_indices(len(features), len(features), -1, device=dense.device)
        products = torch.bmm(stacked, stacked.transpose(1, 2))[:, pairs[0], pairs[1]]
        return self.top(torch.cat([features[0], products], 1)).sigmoid()


@zoo
def dlrm_scripted() -> Case:
    """A DLRM recommender, scripted: EmbeddingBag in every mode, with an empty bag and with weights."""
    offsets = torch.tensor([0, 3, 3, 4, 9, 11, 16, 18])
    ids = lambda: [torch.randint(100, (20,)) for _ in range(4)]
    return Case(
        Dlrm(), lambda: (torch.randn(8, 13), ids(), [offsets] * 4, torch.rand(20)), scripted
    )


class GraphNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed, self.attend = nn.Linear(10, 24), nn.Linear(48, 1)
        self.update = nn.GRUCell(24, 24)
        self.head = mlp([48, 32, 5], nn.SiLU)

    def forward(self, x: Tensor, edges: Tensor, graph: Tensor) -> Tuple[Tensor, Tensor]:
        x, source, target = self.embed(x), edges[0], edges[1]
        zeros = x.new_zeros([x.size(0)])
        scale = (zeros.scatter_add(0, target, x.new_ones([target.size(0)])) + 1).pow(-0.5)
        messages = x.index_select(0, source) * (scale[source] * scale[target]).unsqueeze(1)
        x = x.index_add(0, target, messages).relu()
        for _ in range(2):
            score = F.leaky_relu(self.attend(torch.cat([x[source], x[target]], 1)), 0.2).squeeze(1)
            peak = zeros.scatter_reduce(0, target, score, "amax", include_self=False)
            weight = (score - peak.gather(0, target)).exp()
            weight = weight / zeros.index_put([target], weight, accumulate=True)[target]
            x = self.update(
                torch.zeros_like(x).index_add_(0, target, weight[:, None] * x[source]), x
            )
        pooled, index = x.new_zeros([int(graph.max()) + 1, x.size(1)]), graph[:, None].expand_as(x)
        mean = pooled.scatter_add(0, index, x) / torch.bincount(graph).unsqueeze(1)
        largest = pooled.scatter_reduce(0, index, x, "amax", include_self=False)
        return self.head(torch.cat([mean, largest], 1)), x


@zoo
def graph_net_scripted() -> Case:
    """Graph convolution, attention and pooling by scatter, gather and index_add, scripted."""
    draw = lambda: (torch.randn(30, 10), torch.randint(30, (2, 90)), torch.arange(30) // 11)
    return Case(GraphNet(), draw, scripted)


def small_convnet() -> nn.Module:
    return nn.Sequential(
        torchvision.ops.Conv2dNormActivation(3, 16, stride=2),
        vision.resnet.BasicBlock(16, 16),
        nn.MaxPool2d(2),
        torchvision.ops.Conv2dNormActivation(16, 16, groups=16, activation_layer=nn.SiLU),
        nn.AdaptiveAvgPool2d(4),
        nn.Flatten(),
        nn.Linear(256, 20),
    )


def small_vit() -> nn.Module:
    return timm.models.VisionTransformer(32, 8, num_classes=20, embed_dim=48, depth=2, num_heads=4)


@zoo
def float64_surrogate_scripted() -> Case:
    """A float64 surrogate of a physical model, scripted. A float32 step anywhere fails it."""
    layers = [nn.Conv1d(3, 16, 5), nn.BatchNorm1d(16), nn.GELU()]
    layers += [Recurrent(nn.LSTM(28, 24, batch_first=True)), nn.LayerNorm(24)]
    layers += [mlp([24, 32, 32, 6], nn.Tanh), nn.Softplus()]
    return Case(nn.Sequential(*layers), noise(4, 3, 32), scripted, torch.float64)


@zoo
def float16_convnet_traced() -> Case:
    """A convolutional network with float16 weights and input, traced."""
    return Case(small_convnet(), pictures(2, 3, 32, 32), dtype=torch.float16)


@zoo
def float16_vit_traced() -> Case:
    """A vision transformer with float16 weights and input, traced."""
    return Case(small_vit(), pictures(2, 3, 32, 32), dtype=torch.float16)


@zoo
def bfloat16_vit_traced() -> Case:
    """A vision transformer with bfloat16 weights and input, traced."""
    # Rounding every activation to 8 bits moves the answer by 1e-2, a quarter of the default tolerance.
    return Case(small_vit(), pictures(2, 3, 32, 32), dtype=torch.bfloat16, tolerance=6e-2)


def frozen(export: Export) -> Export:
    return lambda model, inputs: torch.jit.freeze(export(model, inputs))


@zoo
def resnet_frozen() -> Case:
    """A scripted ResNet after torch.jit.freeze: weights are constants and batch norm is folded."""
    return Case(small_resnet(), pictures(2, 3, 64, 64), frozen(scripted))


@zoo
def bert_frozen() -> Case:
    """A traced BERT after torch.jit.freeze."""
    model = transformers.BertModel(
        transformers.BertConfig(WORDS, attn_implementation="eager", **SMALL)
    )
    wrapped = Keywords(model, "input_ids attention_mask", "last_hidden_state pooler_output")
    return Case(wrapped, sentences(2, 17, WORDS), frozen(traced))


# Group "quantized". Right int8 kernels differ by whole quantization steps, so float64 is no guide to
# the tolerance. It is instead twice or more the distance between PyTorch's own engines.

quantized = registrar(CASES, "quantized")


def on_each_engine(model: nn.Module, path: str, inputs: Inputs) -> List[Any]:
    default, answers = torch.backends.quantized.engine, []
    try:
        for engine in torch.backends.quantized.supported_engines:
            torch.backends.quantized.engine = engine
            answers.append(answer(torch.jit.load(os.path.join(path, "model.pt")), inputs))
    finally:
        torch.backends.quantized.engine = default
    return answers


def int8_case(model: nn.Module, draw: Draw, export: Export, tolerance: float) -> Case:
    return Case(model, draw, export, tolerance=tolerance, rivals=on_each_engine, margin=2)


def dynamic_int8(export: Export) -> Export:
    return lambda model, inputs: export(torch.ao.quantization.quantize_dynamic(model), inputs)


def static_int8(export: Export, draw: Draw, settings: str) -> Export:
    def convert(model: nn.Module, inputs: Inputs) -> torch.jit.ScriptModule:
        model = copy.deepcopy(model)
        model.fuse()
        # With activations of 8 bits, PyTorch's x86 engines saturate on a CPU without VNNI.
        seven_bits = torch.ao.quantization.get_default_qconfig("x86").activation
        weight = torch.ao.quantization.get_default_qconfig(settings).weight
        model.qconfig = torch.ao.quantization.QConfig(seven_bits, weight)
        model = torch.ao.quantization.prepare(model)
        for _ in range(4):
            model(*draw())
        return export(torch.ao.quantization.convert(model), inputs)

    return convert


class QuantizableNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.enter, self.leave = (
            torch.ao.quantization.QuantStub(),
            torch.ao.quantization.DeQuantStub(),
        )
        self.stem = nn.Sequential(
            nn.Conv2d(3, 16, 3, 2, 1), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(2)
        )
        self.block = vision.quantization.resnet.QuantizableBasicBlock(16, 16)
        self.depthwise = nn.Conv2d(16, 16, 3, padding=1, groups=16)
        self.join = torch.ao.nn.quantized.FloatFunctional()
        self.head = nn.Sequential(nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(128, 20))

    def fuse(self) -> None:
        torch.ao.quantization.fuse_modules(self.stem, ["0", "1", "2"], inplace=True)
        self.block.fuse_model()

    def forward(self, x: Tensor) -> Tensor:
        x = self.block(self.stem(self.enter(x)))
        return self.leave(self.head(self.join.cat([x, self.depthwise(x)], 1)))


@quantized
def dynamic_linear_traced() -> Case:
    """An MLP with dynamic int8 Linear layers, traced."""
    return int8_case(mlp([64, 96, 20], nn.ReLU), noise(4, 64), dynamic_int8(traced), 0.1)


@quantized
def dynamic_lstm_scripted() -> Case:
    """A dynamic int8 LSTM and Linear layer, scripted."""
    model = nn.Sequential(
        Recurrent(nn.LSTM(24, 48, num_layers=2, batch_first=True)), nn.Linear(48, 10)
    )
    return int8_case(model, noise(2, 12, 24), dynamic_int8(scripted), 0.1)


@quantized
def static_convnet_scripted() -> Case:
    """A static int8 residual network with a scale for each weight channel, scripted."""
    draw = pictures(2, 3, 32, 32)
    return int8_case(QuantizableNet(), draw, static_int8(scripted, draw, "x86"), 0.1)


@quantized
def static_convnet_traced() -> Case:
    """A static int8 residual network with a scale for each weight tensor, traced."""
    draw = pictures(2, 3, 32, 32)
    return int8_case(QuantizableNet(), draw, static_int8(traced, draw, "qnnpack"), 0.1)


# Group "autograd": force fields, which differentiate their energy inside forward. Each turns
# gradients on for itself, so its answer does not depend on the caller's mode.

autograd = registrar(CASES, "autograd")


def atoms(count: int) -> Tuple[Tensor, Tensor]:
    """Returns the species and positions of atoms on a shaken grid, so that none nearly coincide."""
    grid = torch.cartesian_prod(*[torch.arange(3.0)] * 3)[torch.randperm(27)[:count]]
    return torch.randint(3, (count,)), 1.2 * grid + 0.15 * torch.randn(count, 3)


class BondedEnergy(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.correction = mlp([2, 16, 1], nn.Tanh)

    def forward(self, positions: Tensor) -> Tuple[Tensor, Tensor]:
        enabled = torch.is_grad_enabled()
        torch.set_grad_enabled(True)
        positions = positions.detach().requires_grad_(True)
        bonds = positions[1:] - positions[:-1]
        lengths = torch.linalg.norm(bonds, dim=1)
        cosines = (bonds[1:] * bonds[:-1]).sum(1) / (lengths[1:] * lengths[:-1])
        areas = torch.cross(bonds[1:], bonds[:-1], dim=1).pow(2).sum(1).sqrt()
        energy = (
            0.5 * ((lengths - 1.5) ** 2).sum()
            + self.correction(torch.stack([cosines, areas], 1)).sum()
        )
        energy.backward()
        torch.set_grad_enabled(enabled)
        return energy.detach(), -positions.grad


class SchNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.cutoff = 2.5
        self.register_buffer("centres", torch.linspace(0.5, self.cutoff, 12))
        self.species = nn.Embedding(3, 16)
        self.filters = nn.ModuleList(mlp([12, 16, 16], nn.Softplus) for _ in range(2))
        self.updates = nn.ModuleList(mlp([16, 16, 16], nn.SiLU) for _ in range(2))
        self.readout = mlp([16, 16, 1], nn.SiLU)

    def forward(self, species: Tensor, positions: Tensor) -> Tuple[Tensor, Tensor]:
        near = (torch.cdist(positions, positions) < self.cutoff).fill_diagonal_(0).nonzero()
        i, j = near[:, 0], near[:, 1]
        enabled = torch.is_grad_enabled()
        torch.set_grad_enabled(True)
        positions = positions.detach().requires_grad_(True)
        r = (positions[i] - positions[j]).norm(p=2, dim=1, keepdim=True)
        basis = torch.exp(-8 * (r - self.centres) ** 2)
        fade = 0.5 * (torch.cos(r * math.pi / self.cutoff) + 1)
        x = self.species(species)
        for weigh, update in zip(self.filters, self.updates):
            x = x + update(
                torch.zeros_like(x).index_add(0, i, x.index_select(0, j) * weigh(basis) * fade)
            )
        energy = self.readout(x).sum()
        gradient = torch.autograd.grad([energy], [positions])[0]
        torch.set_grad_enabled(enabled)
        assert gradient is not None
        return energy.detach(), -gradient


class PeriodicPotential(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("waves", torch.arange(1.0, 9.0))
        self.networks = nn.ModuleList(mlp([16, 24, 1], nn.CELU) for _ in range(3))

    def forward(self, data: Dict[str, Tensor]) -> Dict[str, Tensor]:
        enabled = torch.is_grad_enabled()
        torch.set_grad_enabled(True)
        positions = data["positions"].detach().requires_grad_(True)
        strain = positions.new_zeros([3, 3]).requires_grad_(True)
        moved, cell = positions + positions @ strain, data["cell"] + data["cell"] @ strain
        pairs = torch.triu_indices(moved.size(0), moved.size(0), 1, device=moved.device)
        i, j = torch.cat([pairs, pairs.flip(0)], 1).unbind(0)
        vectors = moved[j] - moved[i]
        vectors = vectors - torch.round(vectors.detach() / cell.detach().diagonal()) @ cell
        r = vectors.square().sum(-1, keepdim=True).sqrt()
        radial = (
            torch.sin(self.waves * r)
            / r
            * torch.where(r < 2, (1 - r / 2) ** 2, torch.zeros_like(r))
        )
        directed = torch.einsum(
            "ek,ed->ekd", radial, torch.cat([torch.ones_like(r), vectors / r], 1)
        )
        index = i.view(-1, 1, 1).expand_as(directed)
        moments = moved.new_zeros([moved.size(0), 8, 4]).scatter_add(0, index, directed)
        features = torch.cat([moments[..., 0], moments[..., 1:].square().sum(-1)], 1)
        energies = moved.new_zeros([moved.size(0)])
        for kind, network in enumerate(self.networks):
            mask = data["species"] == kind
            energies = energies.masked_scatter(mask, network(features[mask]).flatten())
        ones: List[Optional[Tensor]] = [torch.ones_like(energies)]
        by_position, by_strain = torch.autograd.grad([energies], [positions, strain], ones)
        torch.set_grad_enabled(enabled)
        assert by_position is not None and by_strain is not None
        return {"energies": energies.detach(), "forces": -by_position, "virial": -by_strain}


@autograd
def bonded_backward() -> Case:
    """Bond and angle terms of a chain; forces come from backward() and Tensor.grad."""
    return Case(BondedEnergy(), lambda: (atoms(10)[1],), scripted)


@autograd
def schnet_grad() -> Case:
    """SchNet-style message passing; forces come from torch.autograd.grad."""
    return Case(SchNet(), lambda: atoms(12), scripted)


@autograd
def periodic_virial() -> Case:
    """A network for each species in a periodic cell; one torch.autograd.grad gives forces and virial."""
    draw = lambda: (dict(zip(("species", "positions"), atoms(18)), cell=4.1 * torch.eye(3)),)
    return Case(PeriodicPotential(), draw, scripted)


if __name__ == "__main__":
    sys.exit(main(CASES))
