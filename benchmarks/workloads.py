"""Requests for the benchmarks, on text that is never sent twice."""

import random
from itertools import product
from pathlib import Path

from tokenizers import Tokenizer

OPENINGS = ["I noticed that", "My colleague says", "Since Monday", "For the third time", "It looks as if", "Today"]
SUBJECTS = ["the invoice", "my new card", "our last order", "the mobile app", "the refund", "a bank transfer"]
TROUBLES = ["has not arrived", "shows the wrong amount", "was declined", "keeps failing", "was charged twice"]
CLOSINGS = ["and I need help.", "so please call me.", "which is not acceptable.", "but nobody answers.", "again."]
TOPICS = ["billing", "delivery", "sign-in", "refunds", "cards", "fraud", "transfers", "the app"]


class Workloads:
    def __init__(self, checkpoint: Path, model: str, file: Path | None) -> None:
        self.model, self._random = model, random.Random()
        self._tokenizer = Tokenizer.from_file(str(checkpoint / "tokenizer/tokenizer.json"))
        self._tokenizer.no_truncation()
        generated = map(" ".join, product(OPENINGS, SUBJECTS, TROUBLES, CLOSINGS))
        self._lines = [
            line for line in (file.read_text("utf-8-sig").splitlines() if file else generated) if line.strip()
        ]

    def text(self, tokens: int) -> str:
        words = " ".join(self._random.choices(self._lines, k=tokens))
        return self._tokenizer.decode(self._tokenizer.encode(words, add_special_tokens=False).ids[:tokens])

    def questions(self, count: int) -> dict[str, dict[str, object]]:
        return {f"q{index}": self._question(index) for index in range(count)}

    def single(self, tokens: int, questions: int = 2, **controls: object) -> dict[str, object]:
        return {"state": self.text(tokens), "questions": self.questions(questions), "model": self.model, **controls}

    def batch(self, states: int) -> dict[str, object]:
        """Mostly short messages and a few long ones, as in an inbox."""
        lengths = [(12, 16, 20, 24, 32, 48, 80, 160)[index % 8] for index in range(states)]
        return {"states": list(map(self.text, lengths)), "questions": self.questions(2), "model": self.model}

    def _question(self, index: int) -> dict[str, object]:
        topic, *others = self._random.sample(TOPICS, 4)
        kinds: list[dict[str, object]] = [
            {"type": "choice", "instructions": "What is this about?", "criteria": [topic, *others]},
            {"type": "score", "instructions": f"How much is it about {topic}?", "criteria": ["not", "partly", "all"]},
            {"type": "noul", "instructions": f"The message mentions {topic}."},
        ]
        return kinds[index % len(kinds)]
