"""Writes the archives in fixtures/. Needs PyTorch 2.10."""

import math
import sys
import warnings
from pathlib import Path
from typing import Dict, List, Optional, Tuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "support"))
from archives import save_clean  # noqa: E402

FIXTURES = HERE / "fixtures"


def xor() -> nn.Sequential:
    return nn.Sequential(nn.Linear(2, 8), nn.Tanh(), nn.Linear(8, 1), nn.Sigmoid())


def trained_xor() -> nn.Sequential:
    model = xor()
    x = torch.tensor([[0.0, 0], [0, 1], [1, 0], [1, 1]])
    optimizer = torch.optim.Adam(model.parameters(), 0.05)
    for _ in range(300):
        optimizer.zero_grad()
        F.binary_cross_entropy(model(x), torch.tensor([[0.0], [1], [1], [0]])).backward()
        optimizer.step()
    return model.eval()


class OnGpu(nn.Module):
    """Names a device in every way. Its storages are retagged as cuda:0."""

    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.tensor([1.0, 2, 3]))
        self.register_buffer("tail", self.weight.data[1:])
        self.extras = [torch.tensor([10.0])]
        self.home = torch.device("cuda:1")

    def forward(self, x: Tensor) -> Tensor:
        y = x.cuda() * self.weight + torch.ones(3, device=torch.device("cuda:0"))
        return y + self.extras[0].to(self.home) + torch.zeros(3)

    @torch.jit.export
    def move(self, x: Tensor, name: str) -> Tensor:
        return x.to(torch.device(name))

    @torch.jit.export
    def is_fast(self, x: Tensor) -> bool:
        return x.is_cuda


class Language(nn.Module):
    history: List[int]

    def __init__(self) -> None:
        super().__init__()
        self.inner = nn.Linear(2, 2)
        self.register_buffer("total", torch.zeros(1))
        self.history = []
        self.gain = 1.0

    def forward(self, x: Tensor, times: int = 2, shift: Optional[float] = None) -> Tensor:
        return x * times * self.gain + (0.0 if shift is None else shift)

    @torch.jit.export
    def count(self, n: int) -> Tuple[int, float]:
        self.history.append(n)
        self.total += n
        return len(self.history), float(self.total)

    @torch.jit.export
    def refuse(self, n: int) -> int:
        if n < 0:
            raise ValueError("n must not be negative")
        return n

    @torch.jit.export
    def project(self, x: Tensor) -> Tensor:
        return self.inner(x)

    @torch.jit.export
    def talk(self, n: int) -> int:
        print("n is", n)
        warnings.warn("careful")  # noqa: B028
        return n

    @torch.jit.export
    def noise(self) -> Tensor:
        return torch.rand(4)

    @torch.jit.export
    def custom(self, x: Tensor, reaches: bool) -> Tensor:
        return torch.ops.tests.scale(x, 3.0) if reaches else x

    @torch.jit.export
    def spin(self, n: int) -> int:
        while n > 0:
            n = n + 2 - 2 * (n % 3)
            n = max(n, 1)
        return n

    @torch.jit.export
    def hoard(self, count: int, size: int) -> int:
        return len([torch.zeros(size) for _ in range(count)])

    @torch.jit.export
    def describe(self, rows: Dict[str, List[Tensor]], name: str) -> Tuple[str, Tensor]:
        return name, torch.stack(rows[name]).sum(0)


def normed(inputs: int, outputs: int, taps: int, stride: int = 1, groups: int = 1) -> nn.Sequential:
    norm = nn.BatchNorm2d(outputs)
    for statistic in (norm.weight.data, norm.bias.data, norm.running_mean, norm.running_var):
        statistic.uniform_(0.5, 1.5)
    return nn.Sequential(nn.Conv2d(inputs, outputs, taps, stride, taps // 2, groups=groups), norm)


class Planned(nn.Module):
    """Each method takes [batch, 8, height, width], and is something that a plan must get right."""

    memory: Optional[Tuple[Tensor, Tensor]]
    past: List[Tensor]

    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = normed(8, 8, 3), normed(8, 8, 3)
        self.expand, self.project = normed(8, 24, 1), normed(24, 8, 1)
        self.depthwise = normed(24, 24, 3, 2, 24)
        self.squeeze = nn.Conv2d(24, 24, 1)
        self.causal = nn.Conv1d(8, 8, 3, dilation=2)
        self.slopes = nn.PReLU(8)
        self.slopes.weight.data.uniform_()
        self.groups = nn.GroupNorm(2, 8)
        self.up = nn.ConvTranspose2d(8, 4, 2, 2)
        self.dense, self.head = nn.Linear(8, 8), nn.Linear(8, 3)
        self.lstm = nn.LSTM(8, 5, batch_first=True)
        self.register_buffer("average", torch.zeros(8))
        self.tail = torch.zeros(1, 8, 4)
        self.memory = None
        self.past = []
        self.gain = 1.0
        self.steps = 0

    def forward(self, x: Tensor) -> Tensor:
        y = self.second(self.first(x).relu_())
        y += x
        return self.head(F.max_pool2d(y.relu_(), 2).mean((2, 3))) * self.gain

    @torch.jit.export
    def bottleneck(self, x: Tensor) -> Tensor:
        y = self.depthwise(F.relu6(self.expand(x)))
        y = y * y.sigmoid()
        return self.project(y * self.squeeze(y.mean((2, 3), keepdim=True)).sigmoid())

    @torch.jit.export
    def layouts(self, x: Tensor) -> Dict[str, Tensor]:
        y = F.hardswish(self.first(x))
        both = torch.cat([y[:, 2:6], F.interpolate(F.avg_pool2d(y, 2), x.shape[2:])[:, :4]], 1)
        z = self.groups(self.second(F.pad(both, [1, 2, 0, 1])))
        z[:, 1] = 0
        tokens = self.dense(y.flatten(2).transpose(1, 2))
        return {"up": self.up(z), "flat": y.flatten(1).softmax(1), "tokens": F.gelu(tokens)}

    @torch.jit.export
    def attend(self, x: Tensor) -> Tensor:
        scores = x @ x.transpose(2, 3) / 3
        return scores.softmax(-1) @ (x + 1)

    @torch.jit.export
    def attend_masked(self, x: Tensor) -> Tensor:
        """Some queries see no key, and get NaN."""
        mask = x[:, :1, :, :6].clamp(min=0.7).sub(0.7).log()
        return ((x @ x.transpose(2, 3)) * 0.5 + mask).softmax(-1) @ x

    @torch.jit.export
    def attend_filled(self, x: Tensor) -> Tensor:
        """Some queries see no key, and weigh all alike."""
        hidden = x[:, :1, :, :1] < x[:, 1:2, :, :1].transpose(2, 3)
        return (x @ x.transpose(2, 3) / 3).masked_fill(hidden, -1e9).softmax(-1) @ x

    @torch.jit.export
    def attend_chosen(self, x: Tensor) -> Tensor:
        seen = x[:, :1, :, :1].transpose(2, 3) > -0.5
        return torch.where(seen, x @ x.transpose(2, 3), -float("inf")).softmax(-1) @ x

    @torch.jit.export
    def stream(self, x: Tensor) -> Tensor:
        window = torch.cat([self.tail, x[:1].flatten(2)], 2)
        self.tail = window[:, :, -4:]
        y = self.slopes(self.causal(window)).transpose(1, 2)
        self.average.mul_(0.9).add_(y.mean((0, 1)))
        out, self.memory = self.lstm(y - self.average, self.memory)
        return out

    @torch.jit.export
    def offset(self, x: Tensor) -> Tensor:
        return x + self.average.view(8, 1, 1)

    @torch.jit.export
    def aliases(self, x: Tensor) -> List[Tensor]:
        x[:, 0] += 1
        y = torch.ones(2, 8)
        y[0] = x[0, :, 0, 0]
        return [x, x[:, 1:], y, y, y[1], torch.arange(3), self.dense.weight.t()]

    @torch.jit.export
    def branch(self, x: Tensor) -> Tensor:
        y = self.first(x)
        return y if bool(x[0, 0, 0, 0] > 0) else self.second(y)

    @torch.jit.export
    def tally(self, x: Tensor) -> Tensor:
        self.steps += 1
        return x * self.steps

    @torch.jit.export
    def remember(self, x: Tensor) -> Tensor:
        self.past.append(x.sum())
        return torch.stack(self.past[-2:]).sum()

    @torch.jit.export
    def shift(self, x: Tensor) -> Tensor:
        return x.as_strided([4], [1], 2) + x.storage_offset()

    @torch.jit.export
    def pair(self, x: Tensor, y: Tensor) -> Tensor:
        x.mul_(2)
        return x + y if x is not y else x - 1

    @torch.jit.export
    def pick(self, x: Tensor, rows: Tensor) -> Tensor:
        return x.flatten().index_select(0, rows)


class Stretched(nn.Module):
    """Each method is something that stretches or prepared calls must get right."""

    def __init__(self) -> None:
        super().__init__()
        self.wide = nn.Conv2d(32, 32, 3, padding=1, bias=False)
        self.direction = nn.Parameter(torch.randn(16, 8, 3))
        self.length = nn.Parameter(torch.rand(16, 1, 1))
        self.causal = nn.Conv1d(2, 2, 3)
        self.dense = nn.Linear(16, 16)
        self.register_buffer("seen", torch.zeros(1))
        self.keys = torch.zeros(2, 0, 512)
        self.tail = torch.zeros(1, 2, 2)
        self.level, self.phase, self.calls = 1.0, 0.0, 0

    def forward(self, x: Tensor) -> Tensor:
        y = F.conv1d(x, torch._weight_norm(self.direction, self.length, 0))
        y = self.dense(y.transpose(1, 2)).relu()
        if bool(y.isnan().any()):
            raise ValueError("not a number")
        return self.dense(y).tanh()

    @torch.jit.export
    def convolve(self, x: Tensor) -> Tensor:
        return self.wide(x)

    @torch.jit.export
    def find_zeros(self, x: Tensor) -> Tensor:
        return self.wide(x) == 0

    @torch.jit.export
    def spin(self, x: Tensor, turns: int) -> Tensor:
        for _ in range(turns):
            x = (x @ x).tanh()
        return x

    @torch.jit.export
    def pick(self, x: Tensor, rows: Tensor) -> Tensor:
        self.seen.add_(1)
        y = self.dense(x).index_select(0, rows)
        self.seen.add_(10)
        return y

    @torch.jit.export
    def decode(self, key: Tensor) -> Tensor:
        self.keys = torch.cat([self.keys, key], 1)
        return (key @ self.keys.transpose(1, 2)).softmax(-1) @ self.keys

    @torch.jit.export
    def shape_sound(self, x: Tensor, decibels: float, voices: int) -> Tensor:
        self.calls += 1
        self.phase = (self.phase + 0.25 * voices) % 1.0
        gain = 10.0 ** (decibels / 20) * math.cos(self.phase) / self.calls
        return (x * gain + self.level).clamp(max=decibels)

    @torch.jit.export
    def gate(self, x: Tensor, level: float, gain: float) -> Tensor:
        return x * gain if level > 0.5 else x - gain

    @torch.jit.export
    def filter(self, x: Tensor, gain: float) -> Tensor:
        window = torch.cat([self.tail, x], 2)
        self.tail = window[:, :, -2:]
        return self.causal(window) * gain


class Messages(nn.Module):
    """Work on each edge of a graph, which plans do a block of rows at a time."""

    def __init__(self) -> None:
        super().__init__()
        self.mix = nn.Linear(32, 32)
        self.register_buffer("seen", torch.zeros(1))

    def messages(self, x: Tensor, senders: Tensor) -> Tensor:
        return self.mix(x[senders]).tanh() * x.index_select(0, senders)

    def forward(self, x: Tensor, senders: Tensor, receivers: Tensor) -> Tensor:
        self.seen.add_(1)
        y = torch.zeros_like(x).index_add_(0, receivers, self.messages(x, senders))
        self.seen.add_(10)
        return y

    @torch.jit.export
    def keep_messages(self, x: Tensor, senders: Tensor, receivers: Tensor) -> list[Tensor]:
        messages = self.messages(x, senders)
        return [messages, messages.square().sum(1), x.index_add(0, receivers, messages)]

    @torch.jit.export
    def two_hops(self, x: Tensor, senders: Tensor, receivers: Tensor) -> Tensor:
        for _ in range(2):
            x = x.index_add(0, receivers, self.messages(x, senders), alpha=0.01)
        return x

    @torch.jit.export
    def forces(self, x: Tensor, senders: Tensor, receivers: Tensor) -> Tensor | None:
        x = x.double().requires_grad_()
        apart = x[senders] - x[receivers]
        energy = F.softplus(apart[:, :8]).sum(1) * apart[:, 8:].square().sum(1).cos()
        return torch.autograd.grad([energy.sum()], [x])[0]

    @torch.jit.export
    def there_and_back(self, x: Tensor, senders: Tensor, receivers: Tensor, edit: bool) -> Tensor:
        """The second pass over the edges needs the sums of the first, and what that gathered."""
        sent, received = x[senders], x[receivers]
        both = sent * received
        sums = torch.zeros_like(x).index_add_(0, receivers, (both + both.sin()) * sent)
        if edit:
            x.mul_(2)
        back = (sums.tanh()[senders] * sent + received) * both
        return torch.zeros_like(x).index_add_(0, senders, back)


class Halves(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.convolve, self.dense = nn.Conv2d(8, 20, 3), nn.Linear(20, 35)

    def forward(self, x: Tensor) -> Tensor:
        y = self.convolve(x.to(self.dense.weight.dtype)).relu()
        return self.dense(y.flatten(2).transpose(1, 2))


class Heavy(nn.Module):
    """Weights large enough to be parked. They are saved on meta, and tests bind them."""

    def __init__(self) -> None:
        super().__init__()
        self.mix, self.dense = normed(260, 256, 1), nn.Linear(256, 270)

    def forward(self, x: Tensor) -> Tensor:
        return self.dense(self.mix(x).relu().flatten(2).transpose(1, 2))


def as_cuda(name: str, record: bytes) -> bytes:
    pickled_cpu, pickled_cuda = b"X\x03\x00\x00\x00cpu", b"X\x06\x00\x00\x00cuda:0"
    return record.replace(pickled_cpu, pickled_cuda) if name.endswith("data.pkl") else record


def main() -> None:
    torch.manual_seed(0)
    torch.library.define("tests::scale", "(Tensor x, float by) -> Tensor")
    trained = trained_xor()
    save_clean(torch.jit.script(trained), FIXTURES / "xor.pt")
    torch.save(trained.state_dict(), FIXTURES / "xor_weights.pt")
    save_clean(torch.jit.script(xor().eval().to("meta")), FIXTURES / "xor_skeleton.pt")
    save_clean(torch.jit.script(OnGpu()), FIXTURES / "on_gpu.pt", edit=as_cuda)
    save_clean(torch.jit.script(Language()), FIXTURES / "language.pt", {"about.txt": "hello"})
    save_clean(torch.jit.script(Planned().eval()), FIXTURES / "planned.pt")
    save_clean(torch.jit.script(Heavy().eval().to("meta")), FIXTURES / "heavy.pt")
    save_clean(torch.jit.script(Stretched().eval()), FIXTURES / "stretched.pt")
    save_clean(torch.jit.script(Messages().eval()), FIXTURES / "messages.pt")
    save_clean(torch.jit.script(Halves().eval().half()), FIXTURES / "float16.pt")
    save_clean(torch.jit.script(Halves().eval().bfloat16()), FIXTURES / "bfloat16.pt")


if __name__ == "__main__":
    main()
