import os

import pytest


def missing(why: str):
    """A program is not installed, which in CI is a failure."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(why)
