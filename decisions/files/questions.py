"""A questions file: a request's body, or only its `questions`."""

from dataclasses import replace
from pathlib import Path

from decisions.api.errors import ApiError
from decisions.api.limits import MOST_BODY_BYTES
from decisions.api.parsers import load_json
from decisions.api.serializers import SingleRequestSerializer
from decisions.files.lines import FileError, read_lines
from inference.questions import DecisionRequest, Json


def read_questions(path: Path, **controls: Json) -> DecisionRequest:
    """A request without states, checked as the API checks one. `controls` overrule the file's, unless None."""
    if path.is_file() and path.stat().st_size > MOST_BODY_BYTES:
        raise FileError(f"{path} is over the limit of {MOST_BODY_BYTES} bytes for a questions file")
    given = {name: value for name, value in controls.items() if value is not None}
    try:
        body = _as_body(load_json("".join(read_lines(path)), "it"))
        request = SingleRequestSerializer.read(body | given | {"state": ""})
    except ApiError as error:
        raise FileError(f"{path}: {error.detail}") from None
    if not request.questions:
        raise FileError(f"{path} has no questions")
    return replace(request, states=())


def _as_body(content: Json) -> dict[str, Json]:
    match content:
        case {"questions": {"type": str()}}:  # a question whose id is "questions"
            return {"questions": content}
        case {"questions": _}:
            return dict(content)
    return {"questions": content}
