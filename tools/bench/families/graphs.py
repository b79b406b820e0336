"""Graph networks and recommendation."""

import itertools
import math
from collections.abc import Callable
from typing import List

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.ao import quantization

from families.common import (
    Built,
    Call,
    distinct,
    script,
)


class GraphAttention(nn.Module):
    def __init__(self, inputs: int, heads: int = 4, width: int = 32) -> None:
        super().__init__()
        self.project = nn.Linear(inputs, heads * width, bias=False)
        self.source = nn.Parameter(torch.randn(heads, width) / math.sqrt(width))
        self.target = nn.Parameter(torch.randn(heads, width) / math.sqrt(width))

    def forward(self, x: Tensor, edges: Tensor) -> Tensor:
        sources, targets = edges[0], edges[1]
        x = self.project(x).view(x.size(0), self.source.size(0), -1)
        scores = (x * self.source).sum(-1)[sources] + (x * self.target).sum(-1)[targets]
        scores = F.leaky_relu(scores, 0.2)
        index, zeros = targets[:, None].expand_as(scores), x.new_zeros(x.shape[:2])
        top = zeros.scatter_reduce(0, index, scores, "amax", include_self=False)
        weights = (scores - top.index_select(0, targets)).exp()
        weights = weights / zeros.scatter_add(0, index, weights).index_select(0, targets)
        messages = x.index_select(0, sources) * weights[:, :, None]
        index = targets[:, None, None].expand_as(messages)
        return F.elu(torch.zeros_like(x).scatter_add_(0, index, messages).flatten(1))


class GraphSage(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.own, self.others = nn.Linear(inputs, 128), nn.Linear(inputs, 128)

    def forward(self, x: Tensor, edges: Tensor) -> Tensor:
        messages = x.index_select(0, edges[0])
        index = edges[1][:, None].expand_as(messages)
        mean = torch.zeros_like(x).scatter_reduce(0, index, messages, "mean", include_self=False)
        return F.relu(self.own(x) + self.others(mean))


class GraphNetwork(nn.Module):
    def __init__(self, layer: Callable[[int], nn.Module]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(layer(inputs) for inputs in (64, 128, 128))
        self.classify = nn.Linear(128, 16)

    def forward(self, x: Tensor, edges: Tensor) -> Tensor:
        edges = torch.cat([edges, torch.arange(x.size(0)).repeat(2, 1)], 1)
        for layer in self.layers:
            x = layer(x, edges)
        return self.classify(x)


def graph_network(layer: Callable[[int], nn.Module]) -> Built:
    sizes = distinct(24, 500, 3000)
    calls = [(torch.randn(nodes, 64), torch.randint(nodes, (2, 10 * nodes))) for nodes in sizes]
    return script(GraphNetwork(layer), calls)


def mlp(*widths: int) -> nn.Sequential:
    layers = [(nn.Linear(a, b), nn.ReLU()) for a, b in itertools.pairwise(widths)]
    return nn.Sequential(*itertools.chain.from_iterable(layers))


class Recommender(nn.Module):
    def __init__(self, tables: int, rows: int) -> None:
        super().__init__()
        self.bags = nn.ModuleList(
            nn.EmbeddingBag(rows, 64, mode="sum", include_last_offset=True) for _ in range(tables)
        )
        for bag in self.bags:
            nn.init.normal_(bag.weight, std=0.1)
        self.register_buffer("pairs", torch.tril_indices(tables + 1, tables + 1, -1))
        self.bottom = mlp(13, 512, 256, 64)
        self.top = mlp(64 + self.pairs.size(1), 512, 256).append(nn.Linear(256, 1))

    def forward(self, dense: Tensor, ids: List[Tensor], offsets: List[Tensor]) -> Tensor:
        features = [self.bottom(dense)]
        for table, bag in enumerate(self.bags):
            features.append(bag(ids[table], offsets[table]))
        stacked = torch.stack(features, 1)
        products = torch.bmm(stacked, stacked.transpose(1, 2))[:, self.pairs[0], self.pairs[1]]
        return self.top(torch.cat([features[0], products], 1)).sigmoid()


def recommender(quantized: bool) -> Built:
    tables, rows = 16, 30_000
    calls: list[Call] = []
    for candidates in distinct(40, 100, 600):
        counts = torch.randint(0, 40, (tables, candidates))
        # Cubing makes a few rows popular.
        ids = [(torch.rand(int(total)) ** 3 * rows).long() for total in counts.sum(1)]
        offsets = [F.pad(row.cumsum(0), (1, 0)) for row in counts]
        calls.append((torch.randn(candidates, 13), ids, offsets))
    model = Recommender(tables, rows)
    if quantized:
        scheme = {nn.EmbeddingBag: quantization.float_qparams_weight_only_qconfig}
        model = quantization.quantize_dynamic(model, scheme)
    return script(model, calls)
