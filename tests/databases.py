"""Databases for servers and commands in other processes: on PostgreSQL if the suite is, or else their own SQLite."""

import hashlib
import os
import sqlite3
from contextlib import closing
from functools import cache
from urllib.parse import urlsplit

import psycopg
import pytest

POSTGRESQL, REDIS = os.environ.get("TEST_DATABASE_URL", ""), os.environ.get("TEST_REDIS_URL", "")
made = []

postgresql_only = pytest.mark.skipif(not POSTGRESQL, reason="TEST_DATABASE_URL is not set")


@cache
def variables_for(home):
    """Processes with the same home share their data."""
    variables = {"LAYA_DATA_DIR": str(home), "REDIS_URL": REDIS}
    if not POSTGRESQL:
        return variables
    digest = hashlib.sha256(str(home).encode()).hexdigest()
    made.append(name := f"test_{digest[:16]}")
    _administer(f"CREATE DATABASE {name}")
    return variables | {"DATABASE_URL": urlsplit(POSTGRESQL)._replace(path=name).geturl(), "LAYA_SECRET_KEY": digest}


def connect(home):
    if url := variables_for(home).get("DATABASE_URL"):
        return psycopg.connect(url, autocommit=True)
    return closing(sqlite3.connect(home / "laya.sqlite3", isolation_level=None, timeout=60))


def value(home, query):
    with connect(home) as link:
        return link.execute(query).fetchone()[0]


def drop_all():
    for name in made:
        _administer(f"DROP DATABASE {name} WITH (FORCE)")


def _administer(statement):
    with psycopg.connect(POSTGRESQL, autocommit=True) as link:
        link.execute(statement)
