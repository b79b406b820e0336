"""Force fields."""

import itertools
import math
from collections.abc import Callable
from typing import Optional, Tuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from families.common import Built, Call, script

# Molecular dynamics. The model differentiates its own energy, and the edges change at each step.

CUTOFF = 5.0


class RadialBasis(nn.Module):
    def __init__(self, count: int) -> None:
        super().__init__()
        self.cutoff = CUTOFF
        self.sharpness = 0.5 * (count / CUTOFF) ** 2
        self.register_buffer("centres", torch.linspace(0, CUTOFF, count))

    def forward(self, lengths: Tensor) -> Tuple[Tensor, Tensor]:
        """Returns Gaussians of the lengths, and an envelope that is zero at the cutoff."""
        basis = torch.exp(-self.sharpness * (lengths - self.centres) ** 2)
        return basis, 0.5 * (torch.cos(lengths * (math.pi / self.cutoff)) + 1)


class SchNetLayer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.filter = nn.Sequential(nn.Linear(50, width), nn.Softplus(), nn.Linear(width, width))
        self.before = nn.Linear(width, width, bias=False)
        self.after = nn.Sequential(nn.Linear(width, width), nn.Softplus(), nn.Linear(width, width))

    def forward(self, x: Tensor, edges: Tensor, basis: Tensor, envelope: Tensor) -> Tensor:
        messages = self.before(x)[edges[0]] * self.filter(basis) * envelope
        return x + self.after(torch.zeros_like(x).index_add(0, edges[1], messages))


class SchNet(nn.Module):
    def __init__(self, width: int = 128) -> None:
        super().__init__()
        self.embed = nn.Embedding(10, width)
        self.radial = RadialBasis(50)
        self.layers = nn.ModuleList(SchNetLayer(width) for _ in range(3))
        self.readout = nn.Sequential(nn.Linear(width, 64), nn.Softplus(), nn.Linear(64, 1))

    def forward(self, species: Tensor, edges: Tensor, vectors: Tensor) -> Tensor:
        basis, envelope = self.radial(torch.linalg.norm(vectors, dim=1, keepdim=True))
        x = self.embed(species)
        for layer in self.layers:
            x = layer(x, edges, basis, envelope)
        return self.readout(x).sum()


def harmonics(directions: Tensor) -> Tensor:
    """Returns the nine real spherical harmonics up to degree two, each of mean square one."""
    x, y, z = directions.unbind(1)
    a, b, c = math.sqrt(3.0), math.sqrt(15.0), math.sqrt(1.25)
    low = [torch.ones_like(x), a * x, a * y, a * z]
    high = [b * x * y, b * y * z, c * (3 * z * z - 1), b * x * z, b / 2 * (x * x - y * y)]
    return torch.stack(low + high, 1)


def coupling() -> Tensor:
    """Returns the mean over the sphere of each product of three harmonics."""
    steps = torch.arange(20_000, dtype=torch.float64)
    z, turn = 1 - (2 * steps + 1) / len(steps), steps * math.pi * (3 - math.sqrt(5))
    ring = (1 - z * z).sqrt()
    y = harmonics(torch.stack([ring * turn.cos(), ring * turn.sin(), z], 1))
    means = torch.einsum("ni,nj,nk->ijk", y, y, y) / len(steps)
    return (means * (means.abs() > 1e-3)).float()


class EquivariantLayer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.filter = nn.Sequential(nn.Linear(8, 64), nn.SiLU(), nn.Linear(64, 3 * width))
        self.mix = nn.Parameter(torch.randn(3, width, width) / math.sqrt(width))
        self.register_buffer("degrees", torch.tensor([0, 1, 1, 1, 2, 2, 2, 2, 2]))
        self.register_buffer("coupling", coupling())

    def forward(self, x: Tensor, edges: Tensor, basis: Tensor, angles: Tensor) -> Tensor:
        weights = self.filter(basis).view(-1, x.size(1), 3).index_select(2, self.degrees)
        messages = torch.einsum("ej,ijk,eci->eck", angles, self.coupling, x[edges[0]]) * weights
        targets = edges[1].view(-1, 1, 1).expand_as(messages)
        pooled = torch.zeros_like(x).scatter_add_(0, targets, messages) / 4
        pairs = torch.einsum("nci,ijk,ncj->nck", pooled, self.coupling, pooled)
        return x + torch.einsum("nck,kcd->ndk", pooled + pairs, self.mix[self.degrees])


class Equivariant(nn.Module):
    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.embed = nn.Embedding(10, width)
        self.radial = RadialBasis(8)
        self.layers = nn.ModuleList(EquivariantLayer(width) for _ in range(2))
        self.readout = nn.Sequential(nn.Linear(width, 16), nn.SiLU(), nn.Linear(16, 1))

    def forward(self, species: Tensor, edges: Tensor, vectors: Tensor) -> Tensor:
        lengths = torch.linalg.norm(vectors, dim=1, keepdim=True)
        basis, envelope = self.radial(lengths)
        angles = harmonics(vectors / lengths) * envelope
        x = F.pad(self.embed(species)[:, :, None], (0, 8))
        for layer in self.layers:
            x = layer(x, edges, basis, angles)
        return self.readout(x[:, :, 0]).sum()


class Forces(nn.Module):
    def __init__(self, potential: nn.Module) -> None:
        super().__init__()
        self.potential = potential

    def forward(self, species: Tensor, positions: Tensor, edges: Tensor) -> Tuple[Tensor, Tensor]:
        positions = positions.detach().requires_grad_(True)
        energy = self.potential(species, edges, positions[edges[1]] - positions[edges[0]])
        slope: Optional[Tensor] = torch.autograd.grad([energy], [positions])[0]
        assert slope is not None
        return energy.detach(), -slope


def forces(potential: Callable[[], nn.Module], dtype: torch.dtype) -> Built:
    sites = 2.2 * torch.tensor(list(itertools.product(range(5), repeat=3)), dtype=dtype)
    species = torch.randint(1, 10, (len(sites),))
    calls: list[Call] = []
    counts: set[int] = set()
    while len(calls) < 16:
        positions = sites + 0.25 * torch.randn_like(sites)
        near = (torch.cdist(positions, positions) < CUTOFF).fill_diagonal_(False)
        edges = near.nonzero().T.contiguous()
        if edges.size(1) not in counts:
            counts.add(edges.size(1))
            calls.append((species, positions, edges))
    return script(Forces(potential()).to(dtype).requires_grad_(False), calls)
