"""A pass's rows, end to end with no padding."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from inference.checkpoints.base import Row


class Packed(NamedTuple):
    tokens: Tensor
    positions: Tensor  # from 0 in each row
    types: Tensor
    row_bounds: Tensor
    picks: Tensor  # the tokens whose output is read: each row's first, then its markers
    pick_bounds: Tensor


def pack(rows: Sequence[Row]) -> Packed:
    lengths = [row.length for row in rows]
    row_bounds = np.cumsum([0, *lengths])
    pick_counts = [1 + len(row.markers) for row in rows]
    columns = (
        np.concatenate([piece for row in rows for piece in row.pieces]),
        np.arange(row_bounds[-1]) - np.repeat(row_bounds[:-1], lengths),
        np.repeat([row.type_index for row in rows], lengths),
        row_bounds,
        np.repeat(row_bounds[:-1], pick_counts) + [place for row in rows for place in (0, *row.markers)],
        np.cumsum([0, *pick_counts]),
    )
    return Packed(*(torch.from_numpy(column.astype(np.int32)) for column in columns))
