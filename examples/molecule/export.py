"""Writes potential.pt: a message-passing potential, with random weights, in float64."""

import sys
from pathlib import Path

import torch
from torch import Tensor, nn

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parents[1] / "tests" / "support"))
from archives import save_clean  # noqa: E402


class Interaction(nn.Module):
    """Sums messages from each atom's neighbours, by direction, and mixes them back into scalars."""

    def __init__(self, bases: int, width: int) -> None:
        super().__init__()
        self.radial = nn.Sequential(nn.Linear(bases, width), nn.SiLU(), nn.Linear(width, width))
        self.mix = nn.Parameter(torch.randn(4, width, width) / width)
        self.update = nn.Sequential(nn.Linear(2 * width, width), nn.SiLU())

    def forward(self, x: Tensor, pairs: Tensor, basis: Tensor, harmonics: Tensor) -> Tensor:
        messages = torch.einsum("ec,em->emc", self.radial(basis) * x[pairs[1]], harmonics)
        receivers = pairs[0].view(-1, 1, 1).expand_as(messages)
        summed = x.new_zeros([x.size(0), 4, x.size(1)]).scatter_add(0, receivers, messages)
        mixed = torch.einsum("nmc,mcd->nmd", summed, self.mix)
        lengths = torch.einsum("nmc,nmc->nc", mixed[:, 1:], mixed[:, 1:])
        return x + self.update(torch.cat([mixed[:, 0], lengths], 1))


class Potential(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.cutoff = 2.0
        self.register_buffer("waves", torch.arange(1.0, 9.0) * torch.pi / self.cutoff)
        self.species = nn.Embedding(2, width)
        self.layers = nn.ModuleList(Interaction(8, width) for _ in range(2))
        self.readout = nn.Linear(width, 1)

    @torch.jit.export
    def neighbours(self, positions: Tensor) -> Tensor:
        distances = torch.cdist(positions, positions).fill_diagonal_(self.cutoff)
        return (distances < self.cutoff).nonzero().t()

    @torch.jit.export
    def energy(self, species: Tensor, positions: Tensor, pairs: Tensor) -> Tensor:
        vectors = positions[pairs[1]] - positions[pairs[0]]
        r = vectors.norm(2, 1, True)
        fade = (1 - (r / self.cutoff) ** 2) ** 3
        harmonics = torch.cat([torch.ones_like(r), vectors / r], 1) * fade
        basis = torch.sin(self.waves * r) / r
        x = self.species(species)
        for layer in self.layers:
            x = layer(x, pairs, basis, harmonics)
        return self.readout(x).sum() + (fade * (r**-12 - 2 * r**-6)).sum()

    def forward(self, species: Tensor, positions: Tensor, pairs: Tensor) -> tuple[Tensor, Tensor]:
        """The energy and the forces."""
        was_enabled = torch.is_grad_enabled()
        torch.set_grad_enabled(True)
        positions = positions.detach().requires_grad_(True)
        energy = self.energy(species, positions, pairs)
        slope = torch.autograd.grad([energy], [positions])[0]
        torch.set_grad_enabled(was_enabled)
        assert slope is not None
        return energy.detach(), -slope


if __name__ == "__main__":
    torch.manual_seed(0)
    save_clean(torch.jit.script(Potential(16).double().eval()), HERE / "potential.pt")
