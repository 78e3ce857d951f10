"""From a parsed body to the engine's request. The single route is a batch of one."""

from typing import Any, ClassVar

from django.conf import settings
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from decisions.api.errors import invalid
from decisions.api.fields import (
    NOT_NULL,
    BooleanField,
    CountField,
    JsonField,
    StringField,
    ThresholdField,
    TokenBudgetField,
    refuse,
)
from decisions.api.limits import MOST_STATES, check_body
from decisions.api.questions import QuestionSerializer
from inference.questions import DecisionRequest, Json, Question

NO_HOOKS = "cannot be sent over HTTP: leave it out"
NO_IMAGES = "cannot be read, since Laya takes text and JSON only: leave it out"
REFUSED_FIELDS = {
    **dict.fromkeys(("hooks", "on_predict_start", "on_predict_end", "hooks_raise", "hooks_timeout"), NO_HOOKS),
    **dict.fromkeys(("assets", "images"), NO_IMAGES),
}


@extend_schema_field({"type": "array", "items": NOT_NULL, "minItems": 1, "maxItems": MOST_STATES})
class StatesField(JsonField):
    pass


class RequestSerializer(serializers.Serializer[DecisionRequest]):
    batch: ClassVar[bool]

    questions = serializers.DictField(child=QuestionSerializer(), help_text="Questions by id.")
    model = StringField(help_text="A checkpoint's name pins it. A Jev model's name leaves the choice to the router.")
    task = StringField(help_text="A checkpoint's name, used when `model` names none.")
    lang = StringField(help_text="The state's language, as `de` or `en-US`. Replaces detection.")
    lang_guess = StringField(help_text="As `lang`, used when that names no language.")
    max_len = TokenBudgetField(help_text="The most tokens in a question's row.")
    head_max_len = TokenBudgetField(help_text="How many of them the instructions and options may take.")
    min_confidence = ThresholdField(help_text="Answers whose `answer_confidence` is lower are marked as abstained.")

    @classmethod
    def read(cls, body: Json) -> DecisionRequest:
        """May raise `ApiError`."""
        check_body(body, batch=cls.batch, elimination=bool(settings.LAYA_ENGINE.tournament_group))
        serializer = cls(data=body)
        if not serializer.is_valid():
            raise invalid(serializer.errors)
        fields = dict(serializer.validated_data)
        fields.pop("sort_by_length", None)
        states = fields.pop("states") if cls.batch else [fields.pop("state")]
        return DecisionRequest(states=tuple(states), **fields)

    def validate_questions(self, questions: dict[str, Question]) -> dict[str, Question]:
        if not all(id_.strip() for id_ in questions):
            refuse("has a blank id: give each question a name")
        return questions

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        for field, message in REFUSED_FIELDS.items():
            if self.initial_data.get(field) is not None:
                refuse(message, field)
        return attrs


class SingleRequestSerializer(RequestSerializer):
    batch = False

    state = JsonField(required=True, help_text="The text or JSON to decide about.")


class BatchRequestSerializer(RequestSerializer):
    batch = True

    states = StatesField(required=True, help_text="Each is routed and answered on its own.")
    batch_size = CountField(help_text="The most of these states in one pass. It never changes an answer.")
    sort_by_length = BooleanField(help_text="Has no effect, since rows are packed without padding.")
