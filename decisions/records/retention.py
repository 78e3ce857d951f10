"""Expiring and erasing records, in transactions short enough that new ones hardly wait."""

import time
from collections import Counter
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from decisions import audit
from decisions.models import AskedQuestion, FailedRequest, QuestionSet, Record, RecordedAnswer, Team

BATCH = 100
PAUSE_SECONDS = 0.02  # SQLite has no queue for its lock, so other writers need a gap in which to take it


def erase(records: QuerySet[Record]) -> int:
    """Deletes records with their reviews, and logs how many each team lost."""
    found = list(records.order_by().values_list("pk", "team"))
    erased: Counter[int] = Counter()
    try:
        for start in range(0, len(found), BATCH):
            time.sleep(PAUSE_SECONDS if start else 0)
            batch = dict(found[start : start + BATCH])
            Record.objects.filter(pk__in=batch).only("pk").delete()
            erased.update(batch.values())
    finally:
        for team in Team.objects.filter(pk__in=erased):
            audit.record(audit.Action.ERASED, "records", team=team, count=erased[team.pk])
    return erased.total()


def prune() -> bool:
    """One batch of whatever has expired. Returns whether there was any. Servers may do this at the same time."""
    now = timezone.now()
    text_limit, limit = now - timedelta(settings.LAYA_TEXT_DAYS), now - timedelta(settings.LAYA_RECORD_DAYS)
    unreviewed = Record.objects.filter(reviewed=False)
    return (
        _delete_some(unreviewed.filter(created__lt=limit))
        or _drop_some_text(unreviewed.filter(created__lt=text_limit, state__isnull=False))
        or _delete_some(FailedRequest.objects.filter(created__lt=limit))
        or _delete_some(QuestionSet.objects.filter(created__lt=text_limit, records=None))
        or _delete_some(AskedQuestion.objects.filter(created__lt=text_limit, places=None, policies=None))
    )


def _some(rows: QuerySet[Any]) -> QuerySet[Any] | None:
    """Found without a lock. Inside a transaction, the result has those that still qualify, and locks them."""
    pks = list(rows.order_by().values_list("pk", flat=True)[:BATCH])
    return rows.filter(pk__in=pks).order_by("pk").select_for_update(of=["self"]) if pks else None


def _delete_some(rows: QuerySet[Any]) -> bool:
    if (batch := _some(rows)) is None:
        return False
    with transaction.atomic():
        rows.model.objects.filter(pk__in=list(batch.values_list("pk", flat=True))).only("pk").delete()
    return True


def _drop_some_text(records: QuerySet[Record]) -> bool:
    if (batch := _some(records)) is None:
        return False
    with transaction.atomic():
        for record in batch.only("routing"):
            record.drop_text(Record.Text.EXPIRED)
            record.save(update_fields=["text", "state", "search_text", "routing"])
            RecordedAnswer.objects.filter(record=record).update(queued=False, note="")  # a skip's note may quote it
    return True
