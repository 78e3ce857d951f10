"""Whether a state is English throughout."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from inference.language.identifiers import read
from inference.language.scripts import NON_LATIN_WORD, count_letters


@dataclass(frozen=True, slots=True)
class Detection:
    script: str
    script_profile: dict[str, float]
    language: str | None
    is_english: bool
    language_undecided: bool
    diacritic_rate: float
    non_latin_fraction: float
    mixed_segment: str | None

    @property
    def reason(self) -> str:
        if self.language_undecided:
            return "The state has no words that show a language"
        return "The state reads as English" if self.is_english else "The state has text that is not English"


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def detect(state: object) -> Detection:
    text = unicodedata.normalize("NFKC", "\n".join(_strings(state)))
    letters = count_letters(text)
    words = " ".join(re.findall(r"[^\W\d_]+(?:'[^\W\d_]+)?", text)).lower()
    reading = read(words) if words else None
    english = reading is not None and reading.english > 0 and not NON_LATIN_WORD.search(text)
    return Detection(
        script=letters.main_script,
        script_profile={script: letters.share(count) for script, count in letters.by_script.items()},
        language="en" if english else reading and reading.rival,
        is_english=english,
        language_undecided=reading is None,
        diacritic_rate=letters.share(letters.accented),
        non_latin_fraction=letters.share(sum(n for script, n in letters.by_script.items() if script != "latin")),
        mixed_segment=None,
    )
