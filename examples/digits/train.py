"""Trains digits.pt, which reads a digit drawn in text. Needs PyTorch and scikit-learn.

The data is the UCI "Optical Recognition of Handwritten Digits" set by E. Alpaydin and C. Kaynak
(CC BY 4.0), as scikit-learn ships it.
"""

import sys
from pathlib import Path

import torch
from sklearn.datasets import load_digits
from torch import Tensor, nn

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parents[1] / "tests" / "support"))
from archives import save_clean  # noqa: E402

HELD_OUT = 297


class DigitReader(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.net = nn.Sequential(
            nn.Conv2d(1, 16, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(16, 32, 3, padding=1),
            nn.ReLU(),
            nn.MaxPool2d(2),
            nn.Flatten(),
            nn.Dropout(0.3),
            nn.Linear(512, 10),
        )

    def forward(self, drawing: str) -> str:
        """Takes eight words of eight characters, with # for ink."""
        rows = drawing.split()
        if [len(row) for row in rows] != [8] * 8:
            raise ValueError("draw 8 rows of 8 characters, with # for ink and . for paper")
        ink = torch.tensor([[float(mark == "#") for mark in row] for row in rows])
        chance, digit = self.net(ink[None, None])[0].softmax(0).max(0)
        return f"That is a {int(digit)} ({int(chance * 100)}% sure)."


def inked(grey: Tensor) -> Tensor:
    """Thin and thick strokes, by a random threshold for each image."""
    return (grey > 3 + 9 * torch.rand(len(grey), 1, 1, 1)).float()


def main() -> None:
    torch.manual_seed(0)
    data = load_digits()
    grey, digits = torch.tensor(data.images)[:, None], torch.tensor(data.target)
    reader = DigitReader()
    optimizer = torch.optim.Adam(reader.parameters(), 3e-3)
    for _ in range(1500):
        batch = torch.randint(HELD_OUT, len(grey), (64,))
        optimizer.zero_grad()
        nn.functional.cross_entropy(reader.net(inked(grey[batch])), digits[batch]).backward()
        optimizer.step()
    guesses = reader.eval().net(inked(grey[:HELD_OUT])).argmax(1)
    print(f"{int((guesses == digits[:HELD_OUT]).sum())} of {HELD_OUT} held-out digits are right")
    save_clean(torch.jit.script(reader), HERE / "digits.pt")


if __name__ == "__main__":
    main()
