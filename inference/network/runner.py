"""The network on a device, as the executor sees it: rows in, scores out."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from inference.checkpoints.architecture import Architecture
from inference.checkpoints.base import Placement, Row, Scores
from inference.network.attention import RowAttention
from inference.network.devices import DTYPES, reporting_exhaustion
from inference.network.model import LayaModel
from inference.network.packing import Packed, pack
from inference.network.weights import Weights

CPU_PASS_TOKENS, ACCELERATOR_PASS_TOKENS = 512, 8192


class LayaRunner:
    def __init__(self, architecture: Architecture, file: Path, placement: Placement) -> None:
        self.device, self.precision = placement
        self.pass_tokens = CPU_PASS_TOKENS if self.device == "cpu" else ACCELERATOR_PASS_TOKENS
        with torch.inference_mode(), reporting_exhaustion():
            self._model = LayaModel(Weights(file, torch.device(self.device), DTYPES[self.precision]), architecture)

    def run(self, rows: Sequence[Row]) -> list[Scores]:
        with torch.inference_mode(), reporting_exhaustion():
            batch = pack(rows)
            picked = self._forward(batch).cpu()
            logits = [line[1:] for line in picked[:, 0].split([1 + len(row.markers) for row in rows])]
            padded = pad_sequence([*logits, torch.zeros(2)], batch_first=True, padding_value=-torch.inf)[:-1]
            acts = self._model.act_head(picked[batch.pick_bounds[:-1], 1:], padded)
        return [Scores(tuple(line.tolist()), act) for line, act in zip(logits, acts.tolist(), strict=True)]

    def _forward(self, batch: Packed) -> Tensor:
        attentions = (RowAttention(bounds, batch.row_bounds) for bounds in (batch.row_bounds, batch.pick_bounds))
        return self._model(Packed(*(column.to(self.device) for column in batch)), *attentions)
