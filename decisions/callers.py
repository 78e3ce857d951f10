"""Who is calling the API."""

import hmac
from dataclasses import dataclass

from django.conf import settings

from decisions.origins import Headers, is_loopback
from decisions.shapes import Shape

KEY_PREFIX = "laya_"


@dataclass(frozen=True)
class Caller:
    team: str
    shape: Shape


def authenticate(headers: Headers, address: str | None) -> Caller | None:
    """Called on the event loop for every request, so it must never block."""
    scheme, _, token = headers.get("authorization", "").partition(" ")
    token = token.strip(" ") if scheme.lower() == "bearer" else ""
    shape = Shape.STRICT if settings.LAYA_JEV_STRICT else Shape.FULL
    # Header values arrive decoded as Latin-1; encoding them again gives the bytes that were sent.
    if settings.LAYA_API_KEY and hmac.compare_digest(token.encode("latin-1"), settings.LAYA_API_KEY.encode()):
        return Caller("shared-key", shape)
    if not token.startswith(KEY_PREFIX) and _may_be_anonymous(headers, address):
        return Caller("anonymous", shape)
    return None


def _may_be_anonymous(headers: Headers, address: str | None) -> bool:
    match settings.LAYA_ANONYMOUS:
        case "all":
            return True
        case "loopback":
            return is_loopback(headers, address)
        case "auto":
            return not settings.LAYA_API_KEY and is_loopback(headers, address)
    return False
