"""A request as a command for a POSIX shell."""

import json
import shlex

from django.http import HttpRequest
from django.urls import reverse

from decisions.api.schema import EXAMPLE_QUESTIONS, EXAMPLE_STATE
from decisions.templatetags.console import pretty
from inference.questions import Json

EXAMPLE_BODY = {"state": EXAMPLE_STATE, "questions": {"queue": EXAMPLE_QUESTIONS["queue"]}}


def curl_command(request: HttpRequest, body: Json, *, keyed: bool = True) -> str:
    """The shell expands nothing in a quoted here-document, and no line of JSON can be its closing word."""
    lines = [
        f"curl {shlex.quote(request.build_absolute_uri(reverse('v1/systemone')))}",
        *(['-H "Authorization: Bearer $LAYA_KEY"'] if keyed else []),
        "-H 'Content-Type: application/json' --data-binary @- <<'JSON'",
    ]
    return " \\\n  ".join(lines) + f"\n{_printable(pretty(body))}\nJSON"


def _printable(source: str) -> str:
    """A terminal would act on the control characters that JSON leaves as they are."""
    return "".join(sign if sign == "\n" or sign.isprintable() else json.dumps(sign)[1:-1] for sign in source)
