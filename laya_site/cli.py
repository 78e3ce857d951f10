"""The entry points of `manage.py`, `laya-manage` and `laya-serve`."""

import os
import sys

from django.core.management import execute_from_command_line


def manage(*command: str) -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "laya_site.settings"
    execute_from_command_line([sys.argv[0], *command, *sys.argv[1:]])


def serve() -> None:
    manage("serve")
