from functools import cached_property
from typing import cast

from django.apps import AppConfig, apps
from django.conf import settings

from inference.engine import Engine


class InferenceConfig(AppConfig):
    name = "inference"

    @cached_property
    def engine(self) -> Engine:
        return Engine(settings.LAYA_ENGINE)


def current_engine() -> Engine:
    """This process's engine. It loads nothing until it is started or asked."""
    return _app().engine


def use_engine(engine: Engine) -> None:
    _app().engine = engine


def _app() -> InferenceConfig:
    return cast(InferenceConfig, apps.get_app_config("inference"))
