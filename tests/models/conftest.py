import pytest

from depute.models import router


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr(router, "FIRST_WAIT", 0)
