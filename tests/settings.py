"""The real settings, untouched by the developer's own environment, `.env` and data."""

import atexit
import contextlib
import os
import shutil
import tempfile

_home = tempfile.mkdtemp(prefix="laya-tests-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)

for _name in [name for name in os.environ if name.startswith("LAYA_")]:
    del os.environ[_name]
os.environ["LAYA_DATA_DIR"] = _home

with contextlib.chdir(_home):
    from laya_site.settings import *  # noqa: F403

DATABASES["default"]["TEST"] = {"NAME": f"{_home}/test.sqlite3"}  # noqa: F405  # a file, which threads can share
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]  # the real one is slow on purpose
