from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandError

import laya_site
from laya_site.management.commands import serve


class Command(serve.Command):
    """Django's own is WSGI, and would skip the gate. Only the reloader's child builds an engine."""

    help = "Serve as `serve` does, on loopback, and restart when the code changes."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("addrport", nargs="?", default=str(settings.LAYA_PORT), help="PORT or ADDRESS:PORT")
        parser.add_argument("--noreload", action="store_true", help="do not restart when the code changes")

    def server(self, options: dict[str, Any]) -> dict[str, Any]:
        host, _, port = options["addrport"].rpartition(":")
        if not port.isdecimal():
            raise CommandError(f"{options['addrport']!r} is not a port, or an address and a port")
        server = {"host": host.strip("[]") or "127.0.0.1", "port": int(port)}
        if options["noreload"]:
            return server
        root = Path(laya_site.__file__).parent.parent
        watched = [str(root / name) for name in ("laya_site", "decisions", "inference", "templates")]
        return server | {"reload": True, "reload_dirs": watched, "reload_includes": ["*.html"]}
