"""Fields with exact types. DRF's own trim text, refuse NUL, and take "12" or true for a number.

Each message continues a sentence that begins with the field's name.
"""

from typing import Any, NoReturn

from django.conf import settings
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from inference.errors import quoted
from inference.questions import BUCKETS, Json

NOT_NULL = {"type": ["string", "number", "boolean", "object", "array"]}
PROBABILITY = {"type": "number", "minimum": 0, "maximum": 1}


def refuse(message: str, field: str | None = None) -> NoReturn:
    raise serializers.ValidationError({field: message} if field else message)


@extend_schema_field(NOT_NULL)
class JsonField(serializers.Field[Json, Json, Json, Any]):
    """Any JSON, untouched. Unless the field is required, null is the same as leaving it out."""

    def __init__(self, *, required: bool = False, **kwargs: Any) -> None:
        messages = dict.fromkeys(("required", "null"), "is required")
        super().__init__(required=required, allow_null=not required, error_messages=messages, **kwargs)

    def to_internal_value(self, data: Json) -> Json:
        return data


@extend_schema_field({"type": "string"})
class StringField(JsonField):
    def to_internal_value(self, data: Json) -> str:
        return data if isinstance(data, str) else refuse("must be a string")


@extend_schema_field({"type": "boolean"})
class BooleanField(JsonField):
    def to_internal_value(self, data: Json) -> bool:
        return data if isinstance(data, bool) else refuse("must be true or false")


@extend_schema_field({"type": "integer", "minimum": 1})
class CountField(JsonField):
    def to_internal_value(self, data: Json) -> int:
        return data if type(data) is int and data > 0 else refuse("must be a positive integer")


class TokenBudgetField(CountField):
    def to_internal_value(self, data: Json) -> int:
        cap = settings.LAYA_ENGINE.max_token_budget
        return data if type(data) is int and 1 <= data <= cap else refuse(f"must be an integer from 1 to {cap}")


@extend_schema_field(
    {
        "oneOf": [
            PROBABILITY,
            {
                "type": "object",
                "minProperties": 1,
                "propertyNames": {"enum": [*sorted(BUCKETS), "default"]},
                "additionalProperties": PROBABILITY,
            },
        ]
    }
)
class ThresholdField(JsonField):
    def to_internal_value(self, data: Json) -> float | dict[str, float]:
        if not isinstance(data, dict) or not data:
            return self._probability(data)
        for key in data:
            if key != "default" and key not in BUCKETS:
                refuse(f"has no bucket {quoted(key)}: use 'default', or a type with 2, 3-5, 6-10 or 11+, as 'choice:2'")
        return {key: self._probability(value) for key, value in data.items()}

    @staticmethod
    def _probability(value: Json) -> float:
        if type(value) not in (int, float) or not 0 <= value <= 1:
            refuse("must be a number from 0 to 1, or a non-empty map from buckets to such numbers")
        return float(value)
