"""Requests per minute, over a moving window: in this process, and across replicas where there is a Redis."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

from django.utils.crypto import salted_hmac
from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage, RedisStorage
from limits.strategies import MovingWindowRateLimiter

from decisions.trouble import Trouble

REDIS_SECONDS = 0.5  # the most that a request waits for it
REST_SECONDS = 2.0  # after a failure, no request waits for it
CONNECTIONS = 4


class Rates:
    """Each process counts its own requests too, so a team is still limited while Redis is away."""

    def __init__(self, redis_url: str = "") -> None:
        self._own = MovingWindowRateLimiter(MemoryStorage())
        self._shared = _shared_window(redis_url) if redis_url else None
        self._threads = ThreadPoolExecutor(CONNECTIONS, thread_name_prefix="redis")
        self._trouble = Trouble("sharing rate limits")
        self._resting_until = 0.0

    async def take(self, team: int, most: int) -> float | None:
        """Takes a place in the team's window, or else returns the time at which one opens."""
        return await self._take_shared(team, most) or _take(self._own, team, most)

    async def _take_shared(self, team: int, most: int) -> float | None:
        if self._shared is None or time.monotonic() < self._resting_until:
            return None
        try:
            async with asyncio.timeout(REDIS_SECONDS):
                opens = await asyncio.get_running_loop().run_in_executor(self._threads, _take, self._shared, team, most)
        except Exception as error:
            self._resting_until = time.monotonic() + REST_SECONDS
            self._trouble.failed(error)
            return None
        self._trouble.worked()
        return opens


def _shared_window(url: str) -> MovingWindowRateLimiter:
    """Replicas have one secret key. Another installation on the same Redis has its own, and so its own windows."""
    prefix = f"laya:{salted_hmac('rates', '', algorithm='sha256').hexdigest()[:12]}"
    return MovingWindowRateLimiter(
        RedisStorage(url, key_prefix=prefix, socket_timeout=REDIS_SECONDS, socket_connect_timeout=REDIS_SECONDS)
    )


def _take(window: MovingWindowRateLimiter, team: int, most: int) -> float | None:
    rate = RateLimitItemPerMinute(most)
    return None if window.hit(rate, str(team)) else window.get_window_stats(rate, str(team)).reset_time
