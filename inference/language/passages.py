"""A state's text, cut into passages and stripped down to the words that show a language."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

LONGEST_EXCERPT = 400

# Ends at a line break, a quotation mark or closing punctuation; failing those, at the first space past 200 characters.
_PASSAGE = re.compile(
    r"""
    (?=\S) (?: [^\n\r\t"“”„«»|.!?:;] | [.!?:;](?=\S) ){1,200}+
    [^\s"“”„«»|]{0,50}+
    """,
    re.VERBOSE,
)
# Letters that touch nothing which would make them part of an id, an address, a path, a tag, a call or a formula.
_WORD = re.compile(
    r"""
    (?<![\w@#$%&/\\=+^~`<-]) (?<!\w[.:'(\[])
    [^\W\d_]++ (?:['-][^\W\d_]++)*+
    (?![\w@/\\=+^`(\[>]) (?![.:-]\w)
    """,
    re.VERBOSE,
)
_CODE = re.compile(r"[={}_]|\w[(\[]")
# Reads the same backwards. A space between digits may be inside a card number, so it is no place to cut.
_UNCUTTABLE = re.compile(r"(?:\S|(?<=[\d-])[^\S\n](?=[\d-]))*+")


class Passage(NamedTuple):
    text: str
    """As the caller wrote it."""
    words: list[str]
    """In lower case, without names."""
    is_prose: bool
    """False for a single word, a name, an address or a line of code, which any language may borrow."""


def strings(value: object) -> Iterator[str]:
    """The strings in a JSON value. Keys are a programmer's words, so they are left out."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


def split_passages(text: str) -> list[Passage]:
    """The distinct passages that have words."""
    passages = []
    for piece in dict.fromkeys(_PASSAGE.findall(text)):
        words = _WORD.findall(unicodedata.normalize("NFC", piece).replace("’", "'"))
        if len(words) > 1:
            plain = _without_names(words)
            is_prose = len(plain) > 1 and not _is_name(piece, words) and not _is_code(piece, words)
            passages.append(Passage(piece, " ".join(plain if len(plain) > 1 else words).lower().split(), is_prose))
        elif words:
            passages.append(Passage(piece, [words[0].lower()], is_prose=False))
    return passages


def excerpt(text: str, part: str) -> str | None:
    """`part` of `text`, widened until it cuts no e-mail address or card number; None if that is too long to quote."""
    start = text.index(part)
    end = start + len(part.rstrip())
    end = _next_cut(text, end)
    start = len(text) - _next_cut(text[::-1], len(text) - start)
    return text[start:end] if end - start <= LONGEST_EXCERPT else None


def _next_cut(text: str, position: int) -> int:
    run = _UNCUTTABLE.match(text, position)
    return run.end() if run else position


def _without_names(words: list[str]) -> list[str]:
    if len(words) > 3 and "".join(words).isupper():
        return words
    return words[:1] + [word for word in words[1:] if word[0].islower() or word.partition("'")[0] == "I"]


def _is_name(piece: str, words: list[str]) -> bool:
    """Capitalised words joined by particles, as in `Ludwig van der Rohe` or `12 rue de la Paix`."""
    if piece.endswith(("?", "!")) or not words[-1].istitle():
        return False
    return all(len(word) <= 3 or word[0].isupper() for word in words)


def _is_code(piece: str, words: list[str]) -> bool:
    return _CODE.search(piece) is not None and 3 * len(words) < 2 * len(piece.split())
