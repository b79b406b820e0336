"""Writes further cases for peers: larger batches, int8, bfloat16, and models never tuned on.

Usage: more_cases.py OUT [NAME...]        NAME is a group, a case, or "group/case"
"""

import copy
import dataclasses
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import timm
import torch
import transformers
from torch import nn
from torchvision import models

CONFORMANCE = Path(__file__).resolve().parents[2] / "tests" / "conformance"
sys.path += [str(CONFORMANCE), str(CONFORMANCE / "cases")]
import zoo  # noqa: E402

BATCHED = ["resnet18", "mobilenet_v2", "minilm", "lstm", "tcn", "policy_mlp"]
ROUNDED = ["resnet18", "resnet50", "vit_small", "minilm", "bert_base"]


def batched(name: str, batch: int) -> zoo.Case:
    case = zoo.CASES[f"bench/{name}"]()

    def draw() -> zoo.Inputs:
        return tuple(map(torch.cat, zip(*[case.draw() for _ in range(batch)])))

    return dataclasses.replace(case, draw=draw)


def statically_quantized(model: nn.Module, inputs: zoo.Inputs) -> torch.jit.ScriptModule:
    model = copy.deepcopy(model)
    model.fuse_model()
    model.qconfig = torch.ao.quantization.get_default_qconfig("fbgemm")
    model = torch.ao.quantization.prepare(model)
    model(*inputs)
    return zoo.traced(torch.ao.quantization.convert(model), inputs)


def quantized(build: Callable[[], nn.Module]) -> zoo.Case:
    return zoo.Case(build(), zoo.IMAGE, statically_quantized)


def quantized_minilm() -> zoo.Case:
    return dataclasses.replace(zoo.minilm(), export=zoo.dynamic_int8(zoo.traced))


def traced_in_bfloat16(model: nn.Module, inputs: zoo.Inputs) -> torch.jit.ScriptModule:
    class Rounded(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = copy.deepcopy(model).bfloat16()

        def forward(self, *given: torch.Tensor) -> torch.Tensor:
            return self.model(*(x.bfloat16() if x.is_floating_point() else x for x in given))

    return zoo.traced(Rounded().eval(), inputs)


def in_bfloat16(name: str) -> zoo.Case:
    return dataclasses.replace(zoo.CASES[f"bench/{name}"](), export=traced_in_bfloat16)


def vision(build: Callable[[], nn.Module]) -> zoo.Case:
    return zoo.Case(build(), zoo.IMAGE)


def distilbert() -> zoo.Case:
    config = transformers.DistilBertConfig(n_layers=3, attn_implementation="eager")
    model = transformers.DistilBertModel(config)
    wrapped = zoo.Keywords(model, "input_ids attention_mask", "last_hidden_state")
    return zoo.Case(wrapped, zoo.sentences(1, 256, config.vocab_size, padding=8))


def gru() -> zoo.Case:
    layer = nn.GRU(40, 128, num_layers=2, batch_first=True, bidirectional=True)
    return zoo.Case(zoo.Recurrent(layer), zoo.noise(1, 200, 40))


CASES: dict[str, Callable[[], zoo.Case]] = {
    **{
        f"batch{batch}/{name}": partial(batched, name, batch)
        for batch in (8, 32)
        for name in BATCHED
    },
    "int8/resnet18": partial(quantized, models.quantization.resnet18),
    "int8/resnet50": partial(quantized, models.quantization.resnet50),
    "int8/mobilenet_v2": partial(quantized, models.quantization.mobilenet_v2),
    "int8/minilm": quantized_minilm,
    **{f"bfloat16/{name}": partial(in_bfloat16, name) for name in ROUNDED},
    "others/resnet34": partial(vision, models.resnet34),
    "others/densenet121": partial(vision, models.densenet121),
    "others/squeezenet": partial(vision, models.squeezenet1_1),
    "others/shufflenet_v2": partial(vision, models.shufflenet_v2_x1_0),
    "others/mobilenet_v3": partial(vision, models.mobilenet_v3_large),
    "others/regnet_y": partial(vision, models.regnet_y_400mf),
    "others/convnext_atto": partial(vision, partial(timm.create_model, "convnext_atto")),
    "others/distilbert": distilbert,
    "others/gru": gru,
}


def write(root: str, name: str, build: Callable[[], zoo.Case]) -> str:
    """Unlike zoo's, these cases are for timing, so no tolerance is derived."""
    torch.manual_seed(0)
    case = build()
    model, inputs = case.model.eval(), case.draw()
    zoo.randomise(model, tuple(x[:1] for x in inputs))
    if case.adjust:
        case.adjust(model)
    folder = zoo.caselib.folder(root, name)
    exported = case.export(model, inputs)
    exported.save(Path(folder) / "model.pt")
    zoo.caselib.write(folder, name, inputs=inputs, expected=zoo.answer(exported, inputs))
    return "written"


if __name__ == "__main__":
    sys.exit(zoo.main(CASES, write))
