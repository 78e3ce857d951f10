"""Text to tokens, for any kind of checkpoint."""

from functools import partial
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from inference.checkpoints.base import TokenizedState, Tokens
from inference.errors import CheckpointError
from inference.questions import Json, text


class TextTokenizer:
    """Adds no special tokens. Its batch calls are used even for one text, because only they release the GIL."""

    def __init__(self, file: Path, reserved: str) -> None:
        """`reserved` is a token that callers must not be able to write: it is read as a space."""
        try:
            self._tokenizer = Tokenizer.from_file(str(file))
        except Exception as error:
            raise CheckpointError(f"{file} is not a tokenizer ({error})") from None
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._reserved = reserved

    def id_of(self, token: str) -> int:
        if (id_ := self._tokenizer.token_to_id(token)) is None:
            raise CheckpointError(f"the tokenizer has no token {token!r}")
        return int(id_)

    def encode(self, texts: list[str]) -> list[list[int]]:
        cleaned = [piece.replace(self._reserved, " ") for piece in texts]
        return [encoding.ids for encoding in self._tokenizer.encode_batch_fast(cleaned, add_special_tokens=False)]

    def state(self, state: Json, most: int) -> TokenizedState:
        (ids,) = self.encode([text(state)])
        keeps_end = isinstance(state, list)  # a conversation's newest turn is its last
        kept = as_tokens(ids[-most:] if keeps_end else ids[:most])
        return TokenizedState(kept, len(ids), keeps_end, partial(self._locate, state))

    def _locate(self, state: Json, room: int) -> tuple[int, int]:
        """Tokenizes again, because offsets are slow and few states are ever looked at."""
        whole = text(state)
        (encoding,) = self._tokenizer.encode_batch([whole.replace(self._reserved, " ")], add_special_tokens=False)
        if room >= len(encoding):
            return 0, len(whole)
        if isinstance(state, list):
            return self._original_index(whole, encoding.offsets[-room - 1][1]), len(whole)
        return 0, self._original_index(whole, encoding.offsets[room][0])

    def _original_index(self, whole: str, index: int) -> int:
        """Undoes the shift made by reading each reserved token as one space."""
        found = whole.find(self._reserved)
        while 0 <= found < index:
            index += len(self._reserved) - 1
            found = whole.find(self._reserved, found + len(self._reserved))
        return index


def as_tokens(ids: list[int]) -> Tokens:
    return np.array(ids, np.int32)
