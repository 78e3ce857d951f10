"""Exact usage between two days, as a table."""

from datetime import time, timedelta
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from decisions.admin.forms import DayField, TeamForm
from decisions.admin.site import page
from decisions.admin.tallies import Tally, tallies, total
from decisions.models import ApiKey, HourlyUsage, Team

DEFAULT_DAYS = 7
GROUPS = {"key": "Key", "team": "Team", "checkpoint": "Checkpoint", "day": "Day", "hour": "Hour"}


class UsageFilters(TeamForm):
    by = forms.ChoiceField(label="A row for each", choices=GROUPS)
    since = DayField("From (UTC)", time.min, required=True)
    until = DayField("To", time.max, required=True)


def usage(request: HttpRequest, teams: QuerySet[Team]) -> HttpResponse:
    today = timezone.now().date()
    defaults = {"by": "key", "since": today - timedelta(days=DEFAULT_DAYS - 1), "until": today}
    form = UsageFilters(defaults | {name: value for name, value in request.GET.items() if value}, teams)
    rows = _rows(form.chosen_teams(), **form.cleaned_data) if form.is_valid() else {}
    heading = GROUPS.get(form.cleaned_data.get("by", ""))
    return page(request, "usage", "Usage", form=form, heading=heading, rows=rows.items(), total=total(rows.values()))


def _rows(teams: list[Team], by: str, since: Any, until: Any, **_: Any) -> dict[str, Tally]:
    counted = HourlyUsage.objects.filter(team__in=teams, hour__range=(since, until))
    names = {team.pk: team.name for team in teams}
    if by == "key":
        keys = {key.public_id: str(key) for key in ApiKey.objects.filter(team__in=teams)}
        found = tallies(counted, "team", "key").items()
        labelled = [(f"{names[team]}: {keys.get(key, key or 'without a team key')}", t) for (team, key), t in found]
    elif by == "team":
        labelled = [(names[team], tally) for (team,), tally in tallies(counted, "team").items()]
    elif by == "checkpoint":
        labelled = [(name or "None answered", tally) for (name,), tally in tallies(counted, "checkpoint").items()]
    else:
        label = "%Y-%m-%d" if by == "day" else "%Y-%m-%d %H:00"
        labelled = [(hour.strftime(label), tally) for (hour,), tally in tallies(counted, "hour").items()]
    rows: dict[str, Tally] = {}
    for name, tally in sorted(labelled, key=lambda row: row[0], reverse=by in ("day", "hour")):
        rows.setdefault(name, Tally()).add(tally)
    return rows
