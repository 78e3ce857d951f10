"""The one thread that commits records. Requests that arrive together share a transaction."""

import logging
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field

from django.db import DataError, IntegrityError, connection

from decisions import metrics
from decisions.records.drafts import Draft
from decisions.records.store import Store
from decisions.trouble import cause_of
from decisions.usage import Account, Meter

logger = logging.getLogger(__name__)

# A request waits this long for its commit, and a little longer for each row that is ahead of it.
PATIENCE_SECONDS, SECONDS_PER_ROW = 0.5, 0.0003
MOST_ROWS_WAITING = 100_000
CHARACTERS_PER_ROW = 500  # long text counts as further rows
DEADLOCK = "40P01"  # PostgreSQL's code, when two replicas store the same new questions in different orders


@dataclass
class Parcel:
    """One request's drafts."""

    account: Account
    drafts: Sequence[Draft]
    settled: threading.Event = field(default_factory=threading.Event)

    @property
    def rows(self) -> int:
        return sum(1 + len(d.answers) + len(d.record.search_text) // CHARACTERS_PER_ROW for d in self.drafts)


class Writer:
    def __init__(self, meter: Meter) -> None:
        self._meter = meter
        self._store = Store()
        self._changed = threading.Condition()
        self._waiting: list[Parcel] = []
        self._rows = 0
        self._stalled = self._stopping = False

    def commit(self, parcel: Parcel) -> None:
        """Returns once the parcel is committed. While the database is in trouble, it does not wait for that."""
        with self._changed:
            if self._rows > MOST_ROWS_WAITING:
                self._lose(parcel, "too many are waiting for the database")
                return
            self._waiting.append(parcel)
            self._rows += parcel.rows
            patience = 0 if self._stalled else PATIENCE_SECONDS + self._rows * SECONDS_PER_ROW
            self._changed.notify()
        if patience and not parcel.settled.wait(patience):
            with self._changed:
                self._stalled = self._stalled or not parcel.settled.is_set()
            logger.warning("%s: answered before its records were stored", parcel.drafts[0].record.request_id)

    def run(self) -> None:
        """Until `stop`, and then until nothing is waiting."""
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._stopping)
                parcels, self._waiting = self._waiting, []
            if not parcels:
                return
            if connection.connection and not connection.is_usable():
                connection.close()  # the database has restarted since the last parcel
            if not (saved := self.save(parcels)):
                connection.close()  # the next attempt connects afresh
            with self._changed:
                self._rows -= sum(parcel.rows for parcel in parcels)
                self._stalled = self._stalled and not saved
                for parcel in parcels:
                    parcel.settled.set()

    def stop(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify()

    def save(self, parcels: Sequence[Parcel], *, again: bool = True) -> bool:
        """Whether the database is working. Never raises: what cannot be saved is logged and counted."""
        try:
            self._store.save([draft for parcel in parcels for draft in parcel.drafts])
        except Exception as error:
            is_data_at_fault = (
                isinstance(error, IntegrityError | DataError) or getattr(error.__cause__, "sqlstate", "") == DEADLOCK
            )
            if is_data_at_fault and again:  # such as a team deleted a moment ago, which must cost the others nothing
                return min([self.save([parcel], again=False) for parcel in parcels])
            for parcel in parcels:
                self._lose(parcel, cause_of(error))
            return is_data_at_fault
        return True

    def _lose(self, parcel: Parcel, cause: str) -> None:
        logger.error("%s: %d record(s) lost: %s", parcel.drafts[0].record.request_id, len(parcel.drafts), cause)
        metrics.lost_records.inc(len(parcel.drafts))
        for draft in parcel.drafts:
            self._meter.count(parcel.account, draft.record.checkpoint, lost_records=1)
