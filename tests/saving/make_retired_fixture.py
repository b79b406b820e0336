"""Writes fixtures/retired.pt, which calls operators that PyTorch has since removed. Needs 1.6.

The module holds its input as `x`, and the answers of that release as `answers`.
"""

import io
import zipfile
from pathlib import Path
from typing import List

import torch
from torch import Tensor, nn


class Retired(nn.Module):
    answers: List[Tensor]

    def __init__(self) -> None:
        super().__init__()
        self.x = torch.randn(3, 4, 2)
        self.answers = []

    def forward(self) -> List[Tensor]:
        x = self.x
        matrix = x[:, :, 0]
        square = matrix @ matrix.t()
        values, vectors = torch.symeig(square, True, False)
        solution, factors = torch.solve(matrix, square)
        return [
            torch.fft(x, 1),
            torch.ifft(x, 2, True),
            torch.rfft(matrix, 2),
            torch.rfft(matrix, 1, True, False),
            torch.irfft(torch.rfft(matrix, 1), 1),
            torch.irfft(torch.rfft(matrix.t(), 2), 2, False, True, [4, 3]),
            torch.irfft(torch.rfft(matrix, 2, False, False), 2, False, False),
            torch.stft(x.flatten(), 4, center=False),
            values,
            vectors.abs(),
            solution,
            factors,
            torch.matrix_rank(matrix),
            torch.matrix_rank(square, True),
            torch.matrix_rank(matrix, 1.5),
            torch.ops.aten.max_values(x.abs(), [0, 2], True),  # 1.6 gives 0 for negatives.
            torch.ops.aten.min_values(x, [1]),
            torch.frobenius_norm(x),
        ]


def main() -> None:
    torch.manual_seed(0)
    model, saved = torch.jit.script(Retired()), io.BytesIO()
    model.answers = model()
    torch.jit.save(model, saved)
    path = Path(__file__).parent / "fixtures" / "retired.pt"
    with zipfile.ZipFile(saved) as whole, zipfile.ZipFile(str(path), "w") as kept:
        for entry in whole.namelist():
            if not entry.endswith(".debug_pkl"):  # Source maps name files of this machine.
                kept.writestr(zipfile.ZipInfo(entry), whole.read(entry))


if __name__ == "__main__":
    main()
