"""The network on a device, as the executor sees it: rows in, scores out."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from inference.checkpoints.architecture import Architecture
from inference.checkpoints.base import Placement, Row, Scores
from inference.network.attention import RowAttention
from inference.network.cuda import Graphs
from inference.network.devices import DTYPES, has_tuned_kernels, reporting_exhaustion
from inference.network.model import LayaModel
from inference.network.packing import Packed, pack
from inference.network.tiles import TiledAttention
from inference.network.weights import Weights

CPU_PASS_TOKENS, ACCELERATOR_PASS_TOKENS = 512, 8192


class Eager(NamedTuple):
    """Plain torch operations, for any device."""

    model: LayaModel
    device: torch.device

    def __call__(self, batch: Packed) -> Tensor:
        attention = TiledAttention if self.device.type == "cpu" else RowAttention
        attentions = (attention(bounds, batch.row_bounds) for bounds in (batch.row_bounds, batch.pick_bounds))
        return self.model(Packed(*(column.to(self.device) for column in batch)), *attentions).cpu()


class LayaRunner:
    def __init__(self, architecture: Architecture, file: Path, placement: Placement) -> None:
        self.device, self.precision = placement
        self.pass_tokens = CPU_PASS_TOKENS if self.device == "cpu" else ACCELERATOR_PASS_TOKENS
        device, dtype = torch.device(self.device), DTYPES[self.precision]
        with torch.inference_mode(), reporting_exhaustion():
            model = LayaModel(Weights(file, device, dtype), architecture)
            self._forward = (Graphs if has_tuned_kernels(device, dtype) else Eager)(model, device)

    def run(self, rows: Sequence[Row]) -> list[Scores]:
        with torch.inference_mode(), reporting_exhaustion():
            batch = pack(rows)
            picked = self._forward(batch).tolist()
        bounds = pairwise(batch.pick_bounds.tolist())
        return [Scores(tuple(picked[first + 1 : end]), picked[first]) for first, end in bounds]
