"""Cases for archives saved on other devices: python devices.py OUT_DIR. Needs safetensors.

Each archive is made on the CPU and then retagged, so the right answer is the CPU original's.
Refusals use hpu, mps and foo, because a machine may really have cuda or xpu.
"""

import os
import sys
import warnings
from typing import Dict, Final, List, Optional, Sequence

import safetensors.torch
import torch
from authoring import ON_CPU, Edit, Group, answer, plain, saved_on
from torch import Tensor, nn, randn
from torch.jit import script, trace

SECOND = "cpu:0"  # Stands for a second device until the archive is retagged.
MIXED = {"0": "cpu", "1": "cuda:0", "2": "hpu:0", "3": "foo:2"}  # By storage key.


def trained_xor() -> nn.Module:
    """The model of PyTorch's SerializeTest.XOR_CUDA, trained until its loss is below 0.1."""
    model = nn.Sequential(nn.Linear(2, 8), nn.Sigmoid(), nn.Linear(8, 1), nn.Sigmoid())
    optimizer = torch.optim.SGD(
        model.parameters(), lr=0.1, momentum=0.9, nesterov=True, weight_decay=1e-6
    )
    for _ in range(3000):
        optimizer.zero_grad()
        loss = nn.functional.binary_cross_entropy(
            model(xor_inputs()).flatten(), torch.tensor([0.0, 1, 1, 0])
        )
        if loss < 0.1:
            return model.eval()
        loss.backward()
        optimizer.step()
    raise RuntimeError("XOR did not converge")


def xor_inputs() -> Tensor:
    return torch.tensor([[0.0, 0], [0, 1], [1, 0], [1, 1]])


class Stateful(nn.Module):
    """Holds tensors as parameters, buffers, plain attributes and container elements."""

    def __init__(self) -> None:
        super().__init__()
        self.linear = nn.Linear(3, 3)
        self.register_buffer("mean", randn(3))
        self.register_buffer("order", torch.tensor([2, 0, 1]))
        self.gain = randn(3)
        self.shifts = [randn(3), self.gain[1]]
        self.masks = {"keep": torch.tensor([True, False, True])}

    def forward(self, x: Tensor) -> Tensor:
        y = self.linear(x - self.mean)[:, self.order] * self.gain
        return (y + self.shifts[0] + self.shifts[1]) * self.masks["keep"]


class Positional(nn.Module):
    """Traced, it has a tensor constant and device literals."""

    def __init__(self) -> None:
        super().__init__()
        self.linear = nn.Linear(3, 3)

    def forward(self, x: Tensor) -> Tensor:
        positions = torch.arange(x.size(0), device=x.device)[:, None]
        return self.linear(x + positions) * torch.tensor([1.0, -2.0, 0.5]).to(x.device)


class Literals(nn.Module):
    """Has no tensors: only its code names a device."""

    def forward(self, x: Tensor, device: torch.device = torch.device("cpu")) -> Tensor:
        mask = torch.ones(2, 3, device="cpu").triu()
        return x.to("cpu") * mask + torch.full([3], 0.5, device=device)


class DeviceAttributes(nn.Module):
    spare: Optional[torch.device]
    stages: List[torch.device]

    def __init__(self) -> None:
        super().__init__()
        self.linear = nn.Linear(3, 3)
        self.device = self.spare = torch.device("cpu")
        self.stages = [torch.device("cpu"), torch.device(SECOND)]

    def forward(self, x: Tensor) -> Tensor:
        y = self.linear(x.to(self.device)) + torch.eye(2, 3, device=self.spare)
        for stage in self.stages:
            y = y.to(stage) * 2
        return y


class Staged(nn.Module):
    """Calls .cuda() and .cpu(). With gpu=False it is its own CPU original."""

    gpu: Final[bool]

    def __init__(self, linear: nn.Linear, gpu: bool) -> None:
        super().__init__()
        self.linear = linear
        self.gpu = gpu

    def forward(self, x: Tensor) -> Tensor:
        if self.gpu:
            x = x.cuda()
        return self.linear(x).cpu() + x.cpu()


class Named(nn.Module):
    """Keeps a device's name in a string, which it may use as a device."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.linear = nn.Linear(3, 3)
        self.name = name

    def forward(self, x: Tensor):
        return self.linear(x), self.name, "trained on cuda:0", 'torch.device("cuda:0")'

    @torch.jit.export
    def moved(self, x: Tensor) -> Tensor:
        return self.linear(x.to(torch.device(self.name)))


class Restored(nn.Module):
    """Places its weight from __setstate__, while loading."""

    def __init__(self) -> None:
        super().__init__()
        self.weight = randn(3, 3)

    @torch.jit.export
    def __getstate__(self) -> Tensor:
        return self.weight

    @torch.jit.export
    def __setstate__(self, state: Tensor) -> None:
        self.weight = state.to("cpu") + torch.zeros(3, device="cpu")
        self.training = False

    def forward(self, x: Tensor) -> Tensor:
        return x @ self.weight


class Pipeline(nn.Module):
    """Storages 0 and 1 belong to the first stage, 2 and 3 to the second."""

    second_device: Final[str] = SECOND

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Linear(3, 4)
        self.second = nn.Linear(4, 2)

    def forward(self, x: Tensor) -> Tensor:
        return self.second(self.first(x.to("cpu")).relu().to(self.second_device))


class Introspective(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(randn(3))
        self.device = torch.device("cpu")

    def forward(self, x: Tensor):
        return (
            self.weight.is_cuda,
            self.weight.device.type,
            self.device.type,
            x.device == self.weight.device,
        )


class Tagger(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(10, 4)
        self.norm = nn.BatchNorm1d(4)
        self.head = nn.Linear(4, 3, bias=False)
        self.norm(randn(6, 4))
        self.eval()

    def forward(self, tokens: Tensor):
        scores = self.head(self.norm(self.embed(tokens) + torch.ones(4, device="cpu")))
        return scores, scores.argmax(1), scores.size(0)


def two_stages(first: str, second: str) -> Edit:
    """Retags a Pipeline."""
    return saved_on(first, {"2": second, "3": second, SECOND: second})


def maps(*rules: str) -> List[str]:
    return [word for rule in rules for word in ("--map", rule)]


def write_moves(group: Group, x: List[Tensor]) -> None:
    xor, stateful = script(trained_xor()), script(Stateful())
    group.run("xor_cpu", "The XOR model as saved on the CPU needs no flag.", xor, [xor_inputs()])
    group.run(
        "xor_cuda",
        "The XOR model saved on cuda:0.",
        xor,
        [xor_inputs()],
        saved_on("cuda:0"),
        ON_CPU,
    )
    for tag in ("cuda:1", "xpu:0", "hpu:0", "mps:0", "privateuseone:0", "foo:0", "cuda:127"):
        about = f"Parameters, buffers and tensor attributes saved on {tag}."
        group.run("state_" + tag.replace(":", "_"), about, stateful, x, saved_on(tag), ON_CPU)

    traced, frozen = trace(Positional(), x), torch.jit.freeze(script(Pipeline().eval()))
    for name, about, model, edit in [
        (
            "traced_cuda",
            "A trace bakes its device into constants and literals.",
            traced,
            saved_on("cuda:0"),
        ),
        (
            "traced_foo",
            "Constants and literals on a renamed custom backend.",
            traced,
            saved_on("foo:0"),
        ),
        (
            "frozen_xpu",
            "Freezing makes every weight a constant.",
            frozen,
            saved_on("xpu:0", {SECOND: "xpu:0"}),
        ),
        (
            "literals",
            "Literals with no index, one of them a default argument.",
            script(Literals()),
            saved_on("cuda"),
        ),
        (
            "attributes",
            "Device attributes of each shape.",
            script(DeviceAttributes()),
            two_stages("hpu:0", "hpu:1"),
        ),
        (
            "setstate",
            "__setstate__ names a device while loading.",
            script(Restored()),
            saved_on("cuda:0"),
        ),
        (
            "two_gpus",
            "A pipeline over cuda:0 and cuda:1.",
            script(Pipeline()),
            two_stages("cuda:0", "cuda:1"),
        ),
        ("mixed_kinds", "Tensors on five kinds of device.", stateful, saved_on("xpu:1", MIXED)),
        (
            "strings_kept",
            "Strings that spell a device stay as they are.",
            script(Named("cuda:0")),
            saved_on("cuda:0"),
        ),
    ]:
        group.run(name, about, model, x, edit, ON_CPU)

    linear = nn.Linear(3, 3)
    about, expected = (
        "Calls of .cuda() and .cpu() move to the target.",
        answer(Staged(linear, gpu=False), x),
    )
    group.run(
        "cuda_calls",
        about,
        script(Staged(linear, gpu=True)),
        x,
        saved_on("cuda:0"),
        ON_CPU,
        expected=expected,
    )
    named = Named("cuda:0")
    about, expected = "A device made from a string at run time moves too.", answer(named.linear, x)
    group.run(
        "computed",
        about,
        script(named),
        x,
        saved_on("cuda:0"),
        ON_CPU,
        method="moved",
        expected=expected,
    )


def write_maps(group: Group, x: List[Tensor]) -> None:
    pipeline, both = script(Pipeline()), two_stages("hpu:0", "hpu:1")
    group.run(
        "map_every_index",
        "FROM without an index matches every index.",
        pipeline,
        x,
        both,
        maps("hpu=cpu"),
    )
    group.run("map_each_index", "--map repeats.", pipeline, x, both, maps("hpu:1=cpu", "hpu:0=cpu"))
    about = "One rule for each kind of device, and one that matches nothing."
    group.run(
        "map_two_kinds",
        about,
        pipeline,
        x,
        two_stages("foo:3", "xpu:0"),
        maps("xpu=cpu", "mps=cpu", "foo=cpu"),
    )
    about = "What no rule matches stays on the CPU."
    group.run(
        "map_leaves_the_rest", about, pipeline, x, two_stages("cpu", "cuda:1"), maps("cuda:1=cpu")
    )
    about = "The program sees the device that it was moved to."
    group.run(
        "map_is_visible", about, script(Introspective()), x, saved_on("cuda:0"), maps("cuda=cpu")
    )
    about = "A rule for index 1 does not match index 10."
    edit = two_stages("hpu:1", "hpu:10")
    group.run(
        "map_misses_an_index", about, pipeline, x, edit, maps("hpu:1=cpu"), ["hpu:10", "--device"]
    )


def write_refusals(group: Group, x: List[Tensor]) -> None:
    model = script(nn.Linear(3, 2))
    for name, about, edit, flags, error in [
        (
            "absent_gaudi",
            "With no flag, saved devices are restored.",
            saved_on("hpu:0"),
            [],
            ["hpu", "--device"],
        ),
        (
            "absent_apple",
            "Only the bias is elsewhere.",
            saved_on("cpu", {"1": "mps:0"}),
            [],
            ["mps", "--device"],
        ),
        (
            "unknown_backend",
            "No plug-in provides the saved device.",
            saved_on("foo:0"),
            [],
            ["foo", "--device"],
        ),
        ("absent_target", "The target is absent.", None, ["--device", "hpu"], ["hpu", "--device"]),
        ("malformed_no_index", "A colon needs an index.", None, ["--device", "cpu:"], ["cpu:"]),
        ("malformed_negative", "An index has no sign.", None, ["--device", "cpu:-1"], ["cpu:-1"]),
        ("malformed_tag", "A saved location is not a device.", saved_on("cpu:0x"), [], ["cpu:0x"]),
        (
            "large_index_flag",
            "An index must not wrap around to 0.",
            None,
            ["--device", "cpu:256"],
            ["256"],
        ),
        ("large_index_rule", "The last index is 127.", None, maps("cuda:128=cpu"), ["128"]),
    ]:
        group.run(name, about, model, x, edit, flags, error)
    about = "Only a literal in the code names the absent device."
    group.run(
        "absent_in_code", about, script(Literals()), x, saved_on("hpu"), error=["hpu", "--device"]
    )


def write_meta(group: Group) -> None:
    tagger, tokens = Tagger(), [torch.tensor([1, 7, 3, 3, 0])]
    weights, expected = tagger.state_dict(), answer(tagger, tokens)
    whole = script(tagger)
    hollow = script(Tagger().to("meta"))
    headless = Tagger()
    headless.load_state_dict(weights)
    headless.head.to("meta")
    headless = script(headless)

    shapes, on_meta = plain(expected, lambda tensor: tensor.to("meta")), ["--device", "meta"]
    for name, about, model, edit in [
        ("shapes_only", "--device meta gives shapes and dtypes.", whole, None),
        (
            "shapes_of_foreign",
            "Shapes need neither the saved device nor its literals.",
            whole,
            saved_on("hpu:0"),
        ),
        ("shapes_of_hollow", "Shapes need no weights.", hollow, None),
    ]:
        group.run(name, about, model, tokens, edit, on_meta, expected=shapes)

    unbound = ["meta", "head.weight"]
    about = "A parameter saved on meta stays there, so it cannot be used."
    group.run("unbound_parameter", about, headless, tokens, flags=ON_CPU, error=unbound)

    def bound(
        name: str,
        about: str,
        model: nn.Module,
        file: str,
        state: Dict[str, Tensor],
        error: Sequence[str] = (),
    ) -> str:
        flags = [*ON_CPU, "--weights", file]
        path = os.path.join(
            group.run(name, about, model, tokens, None, flags, error, expected=expected), file
        )
        (safetensors.torch.save_file if file.endswith(".safetensors") else torch.save)(state, path)
        return path

    head = {"head.weight": weights["head.weight"]}
    rest = {key: value for key, value in weights.items() if key not in head}
    bound(
        "weights_state_dict",
        "--weights binds parameters and buffers.",
        hollow,
        "weights.pt",
        weights,
    )
    bound(
        "weights_safetensors",
        "--weights reads safetensors.",
        hollow,
        "weights.safetensors",
        weights,
    )
    bound(
        "weights_for_the_gap",
        "Only what was saved on meta needs binding.",
        headless,
        "head.pt",
        head,
    )
    saved_on("cuda:0")(
        bound("weights_from_gpu", "The weights move too.", hollow, "weights.pt", weights)
    )
    bound(
        "weights_incomplete", "The file lacks one parameter.", hollow, "weights.pt", rest, unbound
    )
    misshapen = {"head.weight": head["head.weight"].t().contiguous()}
    bound(
        "weights_misshapen",
        "A weight has the wrong shape.",
        headless,
        "head.pt",
        misshapen,
        ["head.weight"],
    )


def main() -> None:
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    group, x = Group(sys.argv[1], "devices"), [randn(2, 3)]
    write_moves(group, x)
    write_maps(group, x)
    write_refusals(group, x)
    write_meta(group)


if __name__ == "__main__":
    main()
