"""A team's limits. The gate applies them on the event loop, before it takes a slot."""

import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from decisions.api.errors import try_later
from decisions.models import Team
from decisions.rates import Rates
from decisions.usage import Meter

MINUTE, DAY = 60, 24 * 60 * 60


@dataclass
class Admission:
    refund: bool = False  # set when the server, not the caller, is why there was no answer


class Quotas:
    def __init__(self, meter: Meter, rates: Rates) -> None:
        self._meter, self._rates = meter, rates
        self._in_flight: Counter[int] = Counter()  # on this replica alone, like the slots that the cap shares out
        # A place in the window cannot be given back, so the team's next request takes it over. By their start times.
        self._refunded: defaultdict[int, list[float]] = defaultdict(list)

    @asynccontextmanager
    async def admit(self, team: Team) -> AsyncIterator[Admission]:
        """Raises a 429, or holds a place among the team's requests in flight."""
        self._check_tokens(team)
        self._check_in_flight(team)
        place, admission = None, Admission()
        self._in_flight[team.pk] += 1
        try:
            place = await self._take_place(team)
            yield admission
        finally:
            self._in_flight[team.pk] -= 1
            if admission.refund and place is not None:
                self._refunded[team.pk].append(place)

    def _check_tokens(self, team: Team) -> None:
        if (most := team.tokens_per_day) and (spent := self._meter.tokens_today(team)) >= most:
            detail = f"the team has used {spent} input tokens today, and its limit is {most} a day"
            raise try_later(429, detail, DAY - time.time() % DAY)

    def _check_in_flight(self, team: Team) -> None:
        if (most := team.max_in_flight) and self._in_flight[team.pk] >= most:
            raise try_later(429, f"the team is at its limit of {most} requests in flight", 1)

    async def _take_place(self, team: Team) -> float | None:
        if not (most := team.requests_per_minute):
            return None
        now, refunded = time.time(), self._refunded[team.pk]
        while refunded:
            if (place := refunded.pop()) > now - MINUTE:
                return place
        if (opens := await self._rates.take(team.pk, most)) is None:
            return now
        raise try_later(429, f"the team is at its limit of {most} requests a minute", opens - now)
