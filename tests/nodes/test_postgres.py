import asyncio
import tracemalloc

import psycopg
import pytest

from tests.support.files import flow
from tests.support.tools import doubt_of, static, step_of
from tests.support.waiting import until

OTHERS = "from pg_stat_activity where datname = current_database() and application_name = 'depute'"


@pytest.fixture
def admin(postgres):
    with psycopg.connect(postgres, autocommit=True) as connection:
        connection.execute("create table orders (id text primary key, total numeric(9, 2))")
        connection.execute("insert into orders values ('A1', 450.5); create sequence numbers")
        yield lambda text: (cursor := connection.execute(text)).description and cursor.fetchall()


@pytest.fixture
def open_with(build, postgres, admin):
    def opened(query, inputs=None, **fields):
        node = {"type": "sql", "connection": "db", "query": query, **fields}
        config = {"connections": {"db": {"type": "sql", "url": postgres}}}
        return build(config=config, main=flow(tool=node | {"inputs": static(**inputs or {})}))

    return opened


async def test_rows_are_plain_json_and_parameters_stay_data(open_with):
    query = """select id, total, :n::int + 1 as id, ':no %s' as t, date '2027-01-02' as day,
        :text as u, 12345678901234567890.12 as big
        from orders where id = :id or id = :text; -- :none"""
    inputs = {"n": "1", "id": "A1", "text": "'; drop table orders; --"}
    (row,) = (await step_of(await open_with(query, inputs)))["output"]["rows"]
    assert row == {
        **{"id": "A1", "total": 450.5, "id_2": 2, "t": ":no %s", "day": "2027-01-02"},
        **{"u": inputs["text"], "big": "12345678901234567890.12"},
    }


async def test_a_write_is_committed_and_a_refused_one_is_a_plain_error(open_with, admin):
    workspace = await open_with("insert into orders values (:id, 1)", {"id": "A2"}, write=True)
    assert (await step_of(workspace))["output"]["count"] == 1
    error = (await step_of(workspace))["error"]
    assert "duplicate key" in error and "A2" not in error
    returning = await open_with("delete from orders where total > 2 returning id", write=True)
    assert (await step_of(returning))["output"]["rows"] == [{"id": "A1"}]
    assert admin("select id from orders") == [("A2",)]


async def test_a_read_only_query_cannot_write(open_with, admin):
    admin("create function wipe() returns void language sql as 'delete from orders'")
    for query in (
        "delete from orders",
        "with gone as (delete from orders returning id) select * from gone",
        "select wipe()",
        "select set_config('transaction_read_only', 'off', false), wipe()",
        "select nextval('numbers')",
        "select * into other from orders",
        "do $$ begin delete from orders; end $$",
        "copy orders to 'copied'",
        "select 1 /* /* */ ' */; commit; delete from orders; -- '",  # passes the check
    ):
        assert "The database said" in (await step_of(await open_with(query)))["error"], query
    assert admin("select count(*), nextval('numbers') from orders") == [(1, 1)]


async def test_a_huge_result_is_cut_without_being_held(open_with):
    workspace = await open_with("select repeat('x', 100000) from generate_series(1, 2000)")
    await step_of(workspace)
    tracemalloc.start()
    output = (await step_of(workspace))["output"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (output["count"], output["truncated"], peak < 30e6) == (9, True, True)
    endless = await open_with("select generate_series(1, 1e12)")
    assert (await step_of(endless))["output"]["count"] == 1000


async def test_a_connection_is_reused_until_the_server_drops_it(open_with, admin):
    workspace = await open_with("select pg_backend_pid()", write=True)
    first, second = [(await step_of(workspace))["output"] for _ in range(2)]
    admin(f"select pg_terminate_backend(pid, 5000) {OTHERS}")
    assert first == second != (await step_of(workspace))["output"]


async def test_a_write_that_times_out_is_rolled_back_and_leaves_no_doubt(open_with, admin):
    query = "insert into orders select 'A2', 1 from pg_sleep(60)"
    step = await step_of(await open_with(query, write=True, timeout=1))
    assert "Nothing was done" in step["error"]
    await until(lambda: admin(f"select 1 {OTHERS}") == [])
    assert admin("select id from orders") == [("A1",)]


@pytest.mark.parametrize(("when", "outcome"), [("immediate", step_of), ("deferred", doubt_of)])
async def test_a_lost_connection_is_a_doubt_only_during_the_commit(open_with, admin, when, outcome):
    admin(f"""create function nap() returns trigger language plpgsql
        as 'begin perform pg_sleep(60); return null; end';
        create constraint trigger nap after insert on orders deferrable initially {when}
        for each row execute function nap()""")
    workspace = await open_with("insert into orders values ('A2', 1)", write=True)
    running = asyncio.create_task(outcome(workspace))
    await until(lambda: admin(f"select 1 {OTHERS} and wait_event = 'PgSleep'"))
    admin(f"select pg_terminate_backend(pid) {OTHERS}")
    assert ("Could not reach" if when == "immediate" else "was lost") in str(await running)
