"""Which language a state is written in, and which language a caller's code names."""

from inference.language import codes, identifiers
from inference.language.codes import named_language
from inference.language.detection import Detection, detect

__all__ = ["Detection", "detect", "named_language", "warm_up"]


def warm_up() -> None:
    """Load the models and tables now, so that no request waits for them."""
    identifiers.load()
    codes.load()
