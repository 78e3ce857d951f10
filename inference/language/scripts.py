"""The writing systems of a text's letters."""

import unicodedata
from collections import Counter
from dataclasses import dataclass

import regex

_LATIN = regex.compile(r"[\p{L}&&\p{Latin}]", regex.V1)
_OTHER = r"[\p{L}--\p{Latin}--\p{Common}]"
_NON_LATIN = regex.compile(_OTHER, regex.V1)
# One letter is a symbol or a face. So are two Greek ones, as in a formula.
NON_LATIN_WORD = regex.compile(rf"(?!\p{{Greek}}{{2}}(?!\p{{Greek}})){_OTHER}\p{{M}}*+{_OTHER}", regex.V1)


@dataclass(frozen=True, slots=True)
class Letters:
    """How many letters a text has in each script, commonest first, and how many of the Latin ones are not ASCII."""

    by_script: dict[str, int]
    accented: int

    @property
    def main_script(self) -> str:
        return next(iter(self.by_script), "unknown")

    def share(self, count: int) -> float:
        return round(count / (sum(self.by_script.values()) or 1), 4)


def count_letters(text: str) -> Letters:
    """Count the letters of NFKC-normalised text."""
    counts = Counter(text)
    alphabet = "".join(counts)
    scripts: Counter[str] = Counter()
    accented = 0
    for letter in _LATIN.findall(alphabet):
        scripts["latin"] += counts[letter]
        accented += 0 if letter.isascii() else counts[letter]
    for letter in _NON_LATIN.findall(alphabet):
        scripts[_script(letter)] += counts[letter]
    return Letters(dict(scripts.most_common()), accented)


def _script(letter: str) -> str:
    word = unicodedata.name(letter, "other").partition(" ")[0].lower()
    return "han" if word in ("cjk", "ideographic") else word
