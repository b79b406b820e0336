"""Writes model.pt, with every kind of packed parameters, and large.pt. Needs PyTorch 2.10."""

import sys
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.ao import quantization

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "support"))
from archives import save_clean  # noqa: E402


class Model(nn.Module):
    """Keeps an input and PyTorch's answer to it as buffers."""

    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Conv2d(3, 4, 3)
        self.table = nn.Embedding(64, 4)
        self.lstm = nn.LSTM(4, 8)
        self.head = nn.Linear(8, 5)
        self.half_head = nn.Linear(5, 2)
        self.register_buffer("example", torch.rand(2, 3, 5, 5))
        self.register_buffer("answer", torch.empty(0))

    def forward(self, x: Tensor) -> Tensor:
        bytes_ = torch.quantize_per_tensor(x, 1 / 63, 0, torch.quint8)
        steps = self.conv(bytes_).dequantize().flatten(2).permute(2, 0, 1)
        steps = steps + self.table(bytes_.int_repr()[:, 0, 0, 0].long())
        return self.half_head(self.head(self.lstm(steps)[0]))


class Large(nn.Module):
    """The same, with a weight large enough to be parked."""

    def __init__(self) -> None:
        super().__init__()
        self.head = nn.Linear(520, 505)
        self.register_buffer("example", torch.rand(1, 520))
        self.register_buffer("answer", torch.empty(0))

    def forward(self, x: Tensor) -> Tensor:
        return self.head(x)


def main() -> None:
    torch.manual_seed(0)
    torch.backends.quantized.engine = "fbgemm"
    model = Model().eval()
    model.conv.qconfig = quantization.get_default_qconfig("fbgemm")
    quantization.prepare(model, inplace=True).conv(model.example)
    quantization.convert(model, inplace=True)
    kinds = {
        "table": quantization.float_qparams_weight_only_qconfig,
        "lstm": quantization.default_dynamic_qconfig,
        "head": quantization.per_channel_dynamic_qconfig,
        "half_head": quantization.float16_dynamic_qconfig,
    }
    quantization.quantize_dynamic(model, kinds, inplace=True)
    model.answer = model(model.example)
    save_clean(torch.jit.script(model), HERE / "model.pt")

    large = quantization.quantize_dynamic(Large().eval())
    large.answer = large(large.example)
    save_clean(torch.jit.script(large), HERE / "large.pt")


if __name__ == "__main__":
    main()
