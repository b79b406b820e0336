"""Writes fixtures/: models with all the layers of the real ones, but narrow. Needs PyTorch 2.10."""

import sys
import zipfile
from pathlib import Path

import models
import torch

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "support"))
from archives import save_clean  # noqa: E402


class Tally(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.total = torch.zeros(1)

    def forward(self, x: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
        return self.total.add_(x[places] + 1)


if __name__ == "__main__":
    torch.manual_seed(0)
    (HERE / "fixtures").mkdir(exist_ok=True)
    for name, model in {
        "resnet50": models.resnet50(8, 10),
        "bert": models.Bert(16, 2),
        "graph_network": models.GraphNetwork(8),
        "tally": Tally(),
        "half_images": torch.nn.Sequential(models.UNet(3, 8, 1), *models.mobilenet(8)[:10]).half(),
    }.items():
        for weight in model.parameters():  # With few values, they pack well.
            step = 2 ** weight.detach().abs().max().clamp(min=1e-3).log2().ceil() / 4
            weight.data = (weight.data / step).round() * step
        path = HERE / f"fixtures/{name}.pt"
        save_clean(torch.jit.script(model.eval()), path, compression=zipfile.ZIP_DEFLATED)
