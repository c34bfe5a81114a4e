"""Each test here runs on SQLite and on Postgres."""

import pytest

from tests.support import files


def pytest_generate_tests(metafunc):
    if not metafunc.definition.get_closest_marker("sqlite_only"):
        metafunc.parametrize("store", ["sqlite", "postgres"], indirect=True)


@pytest.fixture(autouse=True)
def store(request, monkeypatch):
    if getattr(request, "param", None) == "postgres":
        monkeypatch.setitem(files.ADDED, "database", request.getfixturevalue("postgres"))
