from argparse import ArgumentParser
from typing import Any

from decisions.management.base import DataCommand
from decisions.models import Team

OPTIONS = {
    "requests_per_minute": int,
    "tokens_per_day": int,
    "max_in_flight": int,
    "min_confidence": float,
    "sample_rate": float,
    "abstention_rate": float,
    "text_mode": str,
}


class Command(DataCommand):
    help = "Create a team."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        for name, kind in OPTIONS.items():
            choices = Team.TextMode.values if name == "text_mode" else None
            parser.add_argument(f"--{name.replace('_', '-')}", type=kind, choices=choices)

    def handle(self, *args: Any, name: str, **options: Any) -> str:
        team = Team(name=name.strip(), **{field: options[field] for field in OPTIONS if options[field] is not None})
        team.full_clean()
        team.save()
        return f"Created the team {team}."
