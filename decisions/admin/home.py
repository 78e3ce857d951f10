"""The home page: the server's state for everybody, and usage for those who lead a team."""

from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from decisions.admin.curl import EXAMPLE_BODY, curl_command
from decisions.admin.forms import TeamForm
from decisions.admin.review import count_waiting
from decisions.admin.scoping import Rank, holds, teams_of
from decisions.admin.site import page
from decisions.admin.trends import PERIODS, Trends
from decisions.callers import anonymous_access
from decisions.models import ApiKey, Team
from decisions.policies import uncovered
from inference.apps import current_engine


class HomeFilters(TeamForm):
    period = forms.ChoiceField(required=False, choices={name: period.title for name, period in PERIODS.items()})


def home(request: HttpRequest, teams: QuerySet[Team]) -> HttpResponse:
    engine = current_engine()
    status = engine.status()
    checkpoints = [
        {"name": name, "resident": status.resident.get(name), "error": status.load_errors.get(name)}
        for name in dict.fromkeys([*engine.config.sources, *status.resident, *status.load_errors])
    ]
    return page(
        request,
        "home",
        "Home",
        status=status,
        checkpoints=checkpoints,
        reviews=holds(request, Rank.REVIEWER),
        waiting=count_waiting(list(teams)),
        **_usage(request) if holds(request, Rank.LEAD) else {},
    )


def _usage(request: HttpRequest) -> dict[str, Any]:
    filters = HomeFilters(request.GET, teams_of(request, Rank.LEAD))
    teams, anonymous = filters.chosen_teams(), anonymous_access()
    return {
        "filters": filters,
        "trends": Trends(teams, PERIODS[filters.cleaned_data.get("period") or "day"]),
        "expiring": ApiKey.objects.expiring().filter(team__in=filters.teams).count(),
        "uncovered": uncovered(filters.teams, current_engine().status().resident),
        "anonymous": anonymous,
        "curl": curl_command(request, EXAMPLE_BODY, keyed=not anonymous),
    }
