"""From a question as it was sent to a typed one."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from decisions.api.fields import JsonField, refuse
from inference.questions import MOST_OPTIONS_IN_A_PASS, Json, Option, Question, QuestionType, text

NEUTRAL_INSTRUCTIONS = {
    QuestionType.CHOICE: "Which option fits best?",
    QuestionType.SCORE: "Which level fits best?",
    QuestionType.NOUL: "Which of these is the case?",
}
SIDES = ("false", "true")


@extend_schema_field({"type": "string", "enum": [kind.value for kind in QuestionType]})
class TypeField(JsonField):
    def to_internal_value(self, data: Json) -> QuestionType:
        return QuestionType(data) if data in tuple(QuestionType) else refuse("must be choice, score or noul")


@extend_schema_field({"type": "array", "items": {"type": "integer", "minimum": 0}, "uniqueItems": True})
class OrderField(JsonField):
    def to_internal_value(self, data: Json) -> tuple[int, ...]:
        if not isinstance(data, list) or any(type(index) is not int for index in data):
            refuse("must be a list of option indices")
        return tuple(data)


@extend_schema_field(
    {"type": "object", "properties": {side: {"type": "string"} for side in SIDES}, "required": list(SIDES)}
)
class LabelsField(JsonField):
    def to_internal_value(self, data: Json) -> tuple[str, ...]:
        if isinstance(data, dict) and data.keys() == set(SIDES) and all(isinstance(v, str) for v in data.values()):
            false, true = (data[side].strip() for side in SIDES)
            if false and true and false != true:
                return false, true
        return refuse("must map 'false' and 'true' to two different, non-blank strings")


class QuestionSerializer(serializers.Serializer[Question]):
    type = TypeField(required=True)
    instructions = JsonField(help_text="Text or structured JSON. May be left out where there are criteria.")
    criteria = JsonField(
        help_text="choice: a map of labels to descriptions, or a list of labels. score: a list of levels, lowest "
        "first. noul: optionally, a map of `true` and `false` to descriptions."
    )
    labels = LabelsField(help_text="noul only: the words that the model reads for false and true.")
    option_order = OrderField(help_text="The order in which the model reads the options.")

    def run_validation(self, data: Json = None) -> Question:
        if not isinstance(data, dict):
            refuse("must be an object with a 'type'")
        fields = self.to_internal_value(data)
        options = _options(fields)
        return Question(fields["type"], _instructions(fields, options), options, _order(fields, options), data)


def _options(fields: dict[str, Any]) -> tuple[Option, ...]:
    criteria, labels = fields.get("criteria"), fields.get("labels")
    if fields["type"] is QuestionType.NOUL:
        return _sides(criteria, labels or SIDES)
    if labels:
        refuse("is for noul questions only", "labels")
    return _choices(criteria) if fields["type"] is QuestionType.CHOICE else _levels(criteria)


def _choices(criteria: Json) -> tuple[Option, ...]:
    if not criteria or not isinstance(criteria, (dict, list)):
        refuse("must be a non-empty map of labels to descriptions, or a non-empty list of labels", "criteria")
    if isinstance(criteria, dict):
        return tuple(Option(label, _description(value)) for label, value in criteria.items())
    if not all(isinstance(label, (str, int, float)) for label in criteria):
        refuse("may list only strings, numbers and booleans as labels", "criteria")
    if not len(criteria) == len(set(criteria)) == len(set(map(text, criteria))):
        refuse('repeats a label (1 is the same label as 1.0, true and "1")', "criteria")
    return tuple(map(Option, criteria))


def _levels(criteria: Json) -> tuple[Option, ...]:
    if not criteria or not isinstance(criteria, list) or None in criteria:
        refuse("must be a non-empty list of levels, none of them null", "criteria")
    return tuple(Option(index, text(level)) for index, level in enumerate(criteria))


def _sides(criteria: Json, labels: tuple[str, ...]) -> tuple[Option, ...]:
    criteria = {} if criteria is None else criteria
    by_side = {key.lower(): value for key, value in criteria.items()} if isinstance(criteria, dict) else None
    if by_side is None or len(by_side) != len(criteria) or by_side.keys() - SIDES:
        refuse("must be left out, or be a map with no keys but 'true' and 'false', once each", "criteria")
    return tuple(Option(label, _description(by_side.get(side))) for side, label in zip(SIDES, labels, strict=True))


def _description(value: Json) -> str:
    return "" if value is None else text(value)


def _instructions(fields: dict[str, Any], options: tuple[Option, ...]) -> str:
    instructions = _description(fields.get("instructions"))
    if instructions.strip() and fields["instructions"] not in ([], {}):
        return instructions
    if fields["type"] is QuestionType.NOUL and not any(option.description.strip() for option in options):
        refuse("is required for a noul without criteria", "instructions")
    return NEUTRAL_INSTRUCTIONS[fields["type"]]


def _order(fields: dict[str, Any], options: tuple[Option, ...]) -> tuple[int, ...] | None:
    order: tuple[int, ...] | None = fields.get("option_order")
    if order is None:
        return None
    if sorted(order) != list(range(len(options))):
        refuse(f"must list each index from 0 to {len(options) - 1} once", "option_order")
    if len(options) > MOST_OPTIONS_IN_A_PASS:
        refuse(f"keeps a choice in one pass, which holds {MOST_OPTIONS_IN_A_PASS} options at most", "option_order")
    return order
