"""The factory of the ASGI application."""

import os

import django
from django.core import checks
from django.core.exceptions import ImproperlyConfigured

from inference.apps import current_engine, use_engine
from inference.engine import Engine
from laya_site.checks import TAG
from laya_site.transport import Application


def create_app(engine: Engine | None = None) -> Application:
    """The whole server, on `engine` or on one built from the settings."""
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "laya_site.settings")
    django.setup()
    if errors := [str(message) for message in checks.run_checks(tags=[TAG]) if message.is_serious()]:
        raise ImproperlyConfigured("\n".join(errors))
    if engine:
        use_engine(engine)

    from laya_site.gate import Gate  # needs the apps loaded

    return Gate(current_engine())
