from typing import Any

import uvicorn
from django.conf import settings
from django.core.management import BaseCommand

UVICORN: dict[str, Any] = {"app": "laya_site.asgi:application", "log_config": None, "access_log": False, "ws": "none"}


class Command(BaseCommand):
    help = "Apply migrations, then serve the API and the admin on LAYA_HOST and LAYA_PORT."

    def handle(self, *args: Any, **options: Any) -> None:
        uvicorn.run(**UVICORN, **self.server(options))

    def server(self, options: dict[str, Any]) -> dict[str, Any]:
        return {"host": settings.LAYA_HOST, "port": settings.LAYA_PORT}
