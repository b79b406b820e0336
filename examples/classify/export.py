"""Exports pretrained ResNet-18 with its preprocessing and labels: python export.py resnet18.pt"""

import sys

import timm
import torch
from torch.nn import functional


class Classifier(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.net = timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True)
        self.mean = torch.tensor(self.net.pretrained_cfg["mean"]).view(3, 1, 1)
        self.std = torch.tensor(self.net.pretrained_cfg["std"]).view(3, 1, 1)
        info = timm.data.ImageNetInfo()
        self.labels = [info.index_to_description(i).split(",")[0] for i in range(1000)]

    def forward(self, rgb: torch.Tensor) -> list[tuple[str, float]]:
        """From uint8 [height, width, 3] to the five likeliest classes."""
        image = functional.interpolate(rgb.permute(2, 0, 1)[None] / 255, 224, None, "area")
        chances, classes = self.net((image - self.mean) / self.std)[0].softmax(0).topk(5)
        return [(self.labels[int(classes[i])], float(chances[i])) for i in range(5)]


if __name__ == "__main__":
    torch.jit.script(Classifier().eval()).save(sys.argv[1])
