"""Mistakes in the settings, reported by `manage.py check` and before the server starts."""

from difflib import get_close_matches
from typing import Any

from django.conf import settings
from django.core import checks

TAG = "laya"
RENAMED = dict.fromkeys(("LAYA_CPU_AMP", "LAYA_CUDA_AMP"), "LAYA_PRECISION")


def check_environment(**kwargs: Any) -> list[checks.CheckMessage]:
    env = settings.LAYA_ENVIRONMENT
    messages: list[checks.CheckMessage] = [
        checks.Error(f"{name} is malformed: {fault}.", hint="Correct it, or unset it for the default.", id="laya.E001")
        for name, fault in env.faults.items()
    ]
    for name in env.unread:
        similar = [RENAMED[name]] if name in RENAMED else get_close_matches(name, env.known, n=1, cutoff=0.8)
        hint = f"Did you mean {similar[0]}?" if similar else "Remove it."
        messages.append(checks.Warning(f"{name} is set, but nothing reads it.", hint=hint, id="laya.W001"))
    return messages
