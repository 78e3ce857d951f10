"""Each release's database opens whole in this one."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.databases import postgresql_only, value
from tests.examples import BODY, SINGLE
from tests.factories import bearer
from tests.live import manage, serving
from tests.releases.make import FOLDER, STATE, TOKEN

SQLITE = {"DATABASE_URL": ""}


@pytest.fixture(params=sorted(FOLDER.glob("*.sqlite3")), ids=lambda file: file.stem)
def release(request):
    return request.param


def row_counts(file):
    with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as link:
        tables = [name for (name,) in link.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        ours = [table for table in tables if table.startswith("decisions_") or table == "auth_user"]
        return {table: link.execute(f"SELECT COUNT(*) FROM {table}").fetchone()[0] for table in ours}


def upgraded(release, home):
    """The file of its contents, read through today's models."""
    manage(home, "restore", release, **SQLITE)
    manage(home, "migrate", **SQLITE)
    manage(
        home, "dumpdata", "auth.user", "decisions", "--output", dump := home / "laya.jsonl", "--format=jsonl", **SQLITE
    )
    return dump


def test_a_release_opens_whole_and_its_key_works(release, bundle, tmp_path):
    rows = [json.loads(line) for line in upgraded(release, tmp_path).read_text().splitlines()]
    before = row_counts(release)
    assert all(before.values())
    assert before.items() <= row_counts(tmp_path / "laya.sqlite3").items()
    fields = {(row["model"], row["pk"]): row["fields"] for row in rows}
    assert list(json.loads(fields["decisions.record", 1]["state"]).items()) == list(STATE.items())
    assert fields["decisions.recordedanswer", 1]["expected"] == 1
    with serving(bundle, tmp_path, LAYA_RECORD_ALL="1", **SQLITE) as server:
        assert server.client.post(SINGLE, json=BODY, headers=bearer(TOKEN)).is_success
    assert " ERROR " not in server.log


@postgresql_only
def test_it_moves_to_postgresql(release, bundle, tmp_path):
    dump = upgraded(release, tmp_path)
    manage(tmp_path, "migrate")
    manage(tmp_path, "loaddata", dump)
    before = row_counts(release)
    assert {table: value(tmp_path, f"SELECT COUNT(*) FROM {table}") for table in before} == before
    with serving(bundle, tmp_path, LAYA_RECORD_ALL="1") as server:
        assert server.client.post(SINGLE, json=BODY, headers=bearer(TOKEN)).is_success
    assert " ERROR " not in server.log
