import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import OperationalError

from decisions.models import HourlyUsage, QuestionSet, Record, RecordedAnswer, Team
from decisions.records import writer
from decisions.records.store import Store
from decisions.records.writer import Parcel, Writer
from decisions.usage import Account, Meter
from tests.factories import make_draft, make_team
from tests.live import eventually

pytestmark = pytest.mark.django_db(transaction=True)


def parcel(team):
    return Parcel(Account(team.pk, ""), [make_draft(team)])


def test_records_are_committed_when_commit_returns(books, monkeypatch):
    monkeypatch.setattr(writer, "PATIENCE_SECONDS", 60)
    team = make_team()
    books.start()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(books.commit, [parcel(team) for _ in range(40)]))
    assert (Record.objects.count(), RecordedAnswer.objects.count(), QuestionSet.objects.count()) == (40, 80, 1)


def test_a_deleted_team_costs_the_others_nothing():
    kept, gone = parcel(make_team()), parcel(make_team("gone"))
    Team.objects.filter(name="gone").delete()
    assert Writer(Meter()).save([gone, kept])
    assert Record.objects.get().answers.count() == 2


def test_a_question_set_that_was_pruned_is_stored_again():
    team, saver = make_team(), Writer(Meter())
    saver.save([parcel(team)])
    Record.objects.all().delete()
    QuestionSet.objects.all().delete()
    saver.save([parcel(team)])
    assert Record.objects.get().question_set.members.count() == 2


def test_a_loss_is_logged_and_counted(api, monkeypatch, settings, caplog):
    def fail(*arguments):
        raise OperationalError("database or disk is full")

    settings.LAYA_RECORD_ALL = True
    monkeypatch.setattr(Store, "_insert", fail)
    assert api.post("/v1/systemone", {"state": "hello", "questions": {}}, "application/json").status_code == 200
    assert "1 record(s) lost: OperationalError: database or disk is full" in caplog.text
    assert HourlyUsage.objects.get().lost_records == 1


def test_a_hanging_database_holds_up_one_request_and_a_bounded_backlog(books, monkeypatch, caplog):
    team, released, insert = make_team(), threading.Event(), Store._insert
    monkeypatch.setattr(Store, "save", lambda store, drafts: released.wait() and insert(store, drafts))
    monkeypatch.setattr(writer, "MOST_ROWS_WAITING", 2 * parcel(team).rows)
    books.start()
    for _ in range(5):
        books.commit(parcel(team))
    released.set()
    eventually(lambda: Record.objects.count() == 3)
    assert caplog.text.count("answered before its records were stored") == 1
    assert caplog.text.count("too many are waiting") == 2
