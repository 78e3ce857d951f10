import json
import os
import secrets
import shlex
import socket
import threading
import time
from io import StringIO
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, call_command
from django.db import connections

from decisions.callers import authenticate
from inference.apps import current_engine
from inference.engine import Engine
from inference.fallback import notice
from laya_site.server import Server

HOST = "127.0.0.1"
RETURNING = "Sign in as before. For a new password: .venv/bin/python manage.py changepassword admin"
EXAMPLE = {
    "state": "I was charged twice this month, I want my money back",
    "questions": {"queue": {"type": "choice", "instructions": "Which team?", "criteria": ["billing", "tech", "sales"]}},
}


class Command(BaseCommand):
    help = "Serve on loopback, make the first sign-in, and print how to use both."

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            listener = socket.create_server((HOST, settings.LAYA_PORT))
        except OSError as error:
            problem = f"Port {settings.LAYA_PORT} cannot be used ({os.strerror(error.errno or 0)})"
            raise CommandError(f"{problem}: choose another with LAYA_PORT.") from None
        server = Server()
        threading.Thread(target=self._welcome, args=(server,), name="welcome", daemon=True).start()
        with listener:
            server.run([listener])

    def _welcome(self, server: Server) -> None:
        """The password is made only now, so that a start that is interrupted never loses it."""
        while not (server.started and _settled(current_engine())):
            time.sleep(0.1)
        sign_in = call_command("create_operator", stdout=StringIO()) or RETURNING
        authority = f"{HOST}:{settings.LAYA_PORT}"
        url = f"http://{authority}{settings.LAYA_ROOT_PATH}"
        paragraphs = [
            _condition(current_engine()),
            f"Admin: {url}/admin/\n{sign_in}",
            f"Ask for a decision, from another terminal:\n\n{_curl(url, _key(authority))}",
            "Ctrl+C stops the server.",
        ]
        connections.close_all()
        self.stdout.write("\n" + "\n\n".join(paragraphs) + "\n\n")
        self.stdout.flush()


def _settled(engine: Engine) -> bool:
    """Ready, or with nothing left to wait for but another attempt."""
    status = engine.status()
    tried = status.resident.keys() | status.load_errors.keys()
    return status.ready or (tried >= set(engine.config.preloaded) and not status.fallbacks)


def _condition(engine: Engine) -> str:
    status = engine.status()
    if status.fallbacks:
        return f"Laya Site is ready. {notice(status.fallbacks)}"
    if status.ready:
        return "Laya Site is ready."
    return f"Laya Site is running, but could not load {', '.join(status.load_errors)}. The lines above say why."


def _key(authority: str) -> str | None:
    """None if the curl needs no key. Teams' keys cannot be read back, so without a shared key this run makes one."""
    if authenticate({"host": authority}, HOST):
        return None
    settings.LAYA_API_KEY = settings.LAYA_API_KEY or secrets.token_urlsafe()
    return str(settings.LAYA_API_KEY)


def _curl(url: str, key: str | None) -> str:
    headers = ["Content-Type: application/json", *([f"Authorization: Bearer {key}"] if key else [])]
    options = [*(f"-H {shlex.quote(header)}" for header in headers), f"-d {shlex.quote(json.dumps(EXAMPLE))}"]
    return " \\\n  ".join([f"curl {shlex.quote(url)}/v1/systemone", *options])
