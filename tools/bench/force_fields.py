"""Writes workloads for `sequences` from the packages that chemists use, with random weights.

    pip install e3nn mace-torch torchani
    force_fields.py OUT [NAME...]

Each gives the energy and forces of 192 atoms of water, whose neighbours change from call to call.
"""

import argparse
import itertools
import math
import os
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Dict, Optional, Tuple

os.environ["TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"] = "1"  # e3nn's constants are an old checkpoint.

import numpy
import torch
import torchani
from e3nn import nn as equivariant
from e3nn import o3
from e3nn.util import jit
from families.common import Built, Call
from mace import modules
from torch import Tensor, nn
from workloads import Workload, write

CUTOFF = 4.0
CALLS = 8


def water(dtype: torch.dtype) -> list[Call]:
    """Returns the species (0 for hydrogen, 1 for oxygen), positions and edges of each step."""
    oxygens = 3.1 * torch.tensor(list(itertools.product(range(4), repeat=3)), dtype=dtype)
    bonds = torch.tensor([[0, 0, 0], [0.96, 0, 0], [-0.24, 0.93, 0]], dtype=dtype)
    sites = (oxygens[:, None] + bonds).flatten(0, 1)
    species = torch.tensor([1, 0, 0]).repeat(len(oxygens))
    calls: list[Call] = []
    for _ in range(CALLS):
        positions = sites + 0.08 * torch.randn_like(sites)
        near = (torch.cdist(positions, positions) < CUTOFF).fill_diagonal_(False)
        calls.append((species, positions, near.nonzero().T.contiguous()))
    return calls


def forces_of(energy: Tensor, positions: Tensor) -> Tuple[Tensor, Tensor]:
    slope: Optional[Tensor] = torch.autograd.grad([energy.sum()], [positions])[0]
    assert slope is not None
    return energy.detach(), -slope


class Mace(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        blocks = modules.interaction_classes
        self.model = jit.compile(
            modules.MACE(
                r_max=CUTOFF,
                num_bessel=8,
                num_polynomial_cutoff=5,
                max_ell=3,
                interaction_cls=blocks["RealAgnosticResidualInteractionBlock"],
                interaction_cls_first=blocks["RealAgnosticInteractionBlock"],
                num_interactions=2,
                num_elements=2,
                hidden_irreps=o3.Irreps("32x0e + 32x1o"),
                MLP_irreps=o3.Irreps("16x0e"),
                atomic_energies=numpy.zeros(2),
                avg_num_neighbors=20.0,
                atomic_numbers=[1, 8],
                correlation=3,
                gate=torch.nn.functional.silu,
            )
        )

    def forward(self, species: Tensor, positions: Tensor, edges: Tensor) -> Tuple[Tensor, Tensor]:
        shifts = positions.new_zeros(edges.size(1), 3)
        atoms: Dict[str, Tensor] = {
            "positions": positions.detach(),
            "node_attrs": nn.functional.one_hot(species, 2).to(positions.dtype),
            "edge_index": edges,
            "shifts": shifts,
            "unit_shifts": shifts,
            "cell": positions.new_zeros(3, 3),
            "batch": torch.zeros_like(species),
            "ptr": torch.tensor([0, species.size(0)]),
        }
        result = self.model(atoms)
        energy, forces = result["energy"], result["forces"]
        assert energy is not None and forces is not None
        return energy.detach(), forces.detach()


class Interaction(nn.Module):
    """NequIP's layer: a weighted tensor product on each edge, a sum, a mixing and a gate."""

    def __init__(self, inputs: o3.Irreps, harmonics: o3.Irreps) -> None:
        super().__init__()
        self.gate = equivariant.Gate(
            "32x0e", [nn.functional.silu], "64x0e", [torch.sigmoid], "32x1o + 32x2e"
        )
        paths = [
            (i, j, count, result)
            for i, (count, own) in enumerate(inputs)
            for j, (_, angular) in enumerate(harmonics)
            for result in own * angular
            if result in self.gate.irreps_in
        ]
        messages, place, _ = o3.Irreps([(count, result) for *_, count, result in paths]).sort()
        instructions = [(i, j, place[k], "uvu", True) for k, (i, j, *_) in enumerate(paths)]
        self.before = o3.Linear(inputs, inputs)
        self.product = o3.TensorProduct(
            inputs, harmonics, messages, instructions, shared_weights=False
        )
        self.filter = equivariant.FullyConnectedNet(
            [8, 64, 64, self.product.weight_numel], nn.functional.silu
        )
        self.after = o3.Linear(messages.simplify(), self.gate.irreps_in)
        self.own = o3.FullyConnectedTensorProduct(inputs, "2x0e", self.gate.irreps_in)

    def forward(
        self, x: Tensor, kinds: Tensor, edges: Tensor, angles: Tensor, basis: Tensor
    ) -> Tensor:
        messages = self.product(self.before(x)[edges[0]], angles, self.filter(basis))
        pooled = messages.new_zeros(x.size(0), messages.size(1))
        pooled.scatter_add_(0, edges[1][:, None].expand_as(messages), messages)
        return self.gate(self.after(pooled / math.sqrt(20.0)) + self.own(x, kinds))


class Nequip(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        harmonics, hidden = o3.Irreps.spherical_harmonics(2), o3.Irreps("32x0e + 32x1o + 32x2e")
        self.angles = o3.SphericalHarmonics(harmonics, normalize=True, normalization="component")
        self.register_buffer("waves", torch.arange(1, 9) * math.pi / CUTOFF)
        self.embed = o3.Linear("2x0e", "32x0e")
        self.layers = nn.ModuleList(
            Interaction(inputs, harmonics) for inputs in (o3.Irreps("32x0e"), hidden, hidden)
        )
        self.readout = o3.Linear(hidden, "0e")

    def forward(self, species: Tensor, positions: Tensor, edges: Tensor) -> Tuple[Tensor, Tensor]:
        positions = positions.detach().requires_grad_(True)
        vectors = positions[edges[0]] - positions[edges[1]]
        lengths = torch.linalg.norm(vectors, dim=1, keepdim=True)
        reach = lengths * self.waves[0] / math.pi
        envelope = 1 - 28 * reach**6 + 48 * reach**7 - 21 * reach**8
        basis = torch.sin(self.waves * lengths) / lengths * envelope
        kinds = nn.functional.one_hot(species, 2).to(positions.dtype)
        x, angles = self.embed(kinds), self.angles(vectors)
        for layer in self.layers:
            x = layer(x, kinds, edges, angles, basis)
        return forces_of(self.readout(x).sum(), positions)


class Ani(nn.Module):
    """It finds its own neighbours, and their pairs."""

    def __init__(self) -> None:
        super().__init__()
        self.features = torchani.AEVComputer.cover_linearly(5.2, 3.5, 16.0, 8.0, 16, 4, 32.0, 8, 4)
        self.networks = torchani.ANIModel([self.network() for _ in range(4)])

    def network(self) -> nn.Module:
        widths = itertools.pairwise([self.features.aev_length, 160, 128, 96])
        layers = [layer for a, b in widths for layer in (nn.Linear(a, b), nn.CELU(0.1))]
        return nn.Sequential(*layers, nn.Linear(96, 1))

    def forward(self, species: Tensor, positions: Tensor, edges: Tensor) -> Tuple[Tensor, Tensor]:
        positions = positions.detach().requires_grad_(True)
        return forces_of(
            self.networks(self.features((species[None], positions[None])))[1], positions
        )


def build(model: Callable[[], nn.Module], dtype: torch.dtype) -> Built:
    torch.set_default_dtype(dtype)
    return jit.script(model().to(dtype).eval().requires_grad_(False)), water(dtype)


# PyTorch's gradient of CELU rounds alpha to float32.
FLOAT64_TOLERANCES = {Mace: 1e-10, Nequip: 1e-10, Ani: 1e-7}

WORKLOADS = {
    f"{model.__name__.lower()}_{name}": Workload(
        f"{model.__name__} in {name}", partial(build, model, dtype), tolerance, needs_gradients=True
    )
    for model, finest in FLOAT64_TOLERANCES.items()
    for name, dtype, tolerance in [
        ("float32", torch.float32, 1e-4),
        ("float64", torch.float64, finest),
    ]
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("out", type=Path, metavar="OUT")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(WORKLOADS))
    options = parser.parse_args()
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    for name in options.names or WORKLOADS:
        write(name, WORKLOADS[name], options.out / name)


if __name__ == "__main__":
    main()
