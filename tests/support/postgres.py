"""A real Postgres server for tests, which ask for the `postgres` fixture."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
import pytest

from benchmarks.services import Missing, PostgresServer
from tests.support.needs import missing


@contextmanager
def own_postgres() -> Iterator[PostgresServer]:
    try:
        server = PostgresServer(durable=False)
    except Missing as error:
        missing(str(error))
    with server:
        yield server


@contextmanager
def running_postgres() -> Iterator[str]:
    """Yields the server's URL, without a database name."""
    with own_postgres() as server:
        yield server.url


@pytest.fixture(scope="session")
def postgres_server() -> Iterator[str]:
    with running_postgres() as url:
        yield url


def new_database(server: str) -> str:
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"create database {name}")
    return f"{server}/{name}"


@pytest.fixture
def postgres(postgres_server: str) -> str:
    """The URL of a new, empty database."""
    return new_database(postgres_server)
