import asyncio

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


async def test_a_date_that_python_lacks_stays_text(open_with):
    query = "select 'infinity'::date as a, '-infinity'::timestamptz as b, now() > 'epoch' as c"
    rows = (await step_of(await open_with(query)))["output"]["rows"]
    assert rows == [{"a": "infinity", "b": "-infinity", "c": True}]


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


async def test_an_endless_result_is_cut(open_with):
    output = (await step_of(await open_with("select generate_series(1, 1e12)")))["output"]
    assert (output["count"], output["truncated"]) == (1000, True)


async def test_rows_keep_their_order_and_a_row_of_nulls_is_a_row(open_with):
    query = "select nullif(n, 2) as n from generate_series(1, 3) n order by -n"
    output = (await step_of(await open_with(query)))["output"]
    assert output == {"rows": [{"n": 3}, {"n": None}, {"n": 1}], "count": 3, "truncated": False}


async def test_every_form_of_write_is_made_once(open_with, admin):
    admin("""create table notes (n int); create table copies (n int); create table ruled (n int);
        create rule copy as on insert to ruled do also insert into copies values (new.n);
        create function note() returns int language sql as 'insert into notes select 1; select 1';
        create procedure noting(inout n int) language sql as 'select note()'""")
    for query, count, rows in (
        ("insert into notes values (1) returning n; -- done", 1, [{"n": 1}]),
        ("with one as (select 1) insert into notes select * from one", 1, []),
        ("with one as (select 1) insert into notes table one returning n", 1, [{"n": 1}]),
        ("with new as (insert into notes values (1) returning n) table new", 1, [{"n": 1}]),
        ("with new as (insert into notes values (1) returning n) delete from ruled", 0, []),
        ("select note() as n", 1, [{"n": 1}]),
        ("select note() into made", 1, []),
        ("call noting(0)", 1, [{"n": 1}]),
        ("insert into ruled values (1) returning note() as n", 1, [{"n": 1}]),
    ):
        step = await step_of(await open_with(query, write=True))
        assert step.get("output") == {"rows": rows, "count": count, "truncated": False}, step
        assert admin("delete from notes returning n") == [(1,)], query
    assert admin("table copies") == [(1,)]


@pytest.mark.parametrize("first", ["select 1", "delete from orders returning id", "set a.b = 1"])
async def test_a_write_cannot_hide_a_second_statement(open_with, admin, first):
    query = f"{first} /* /* */ ' */; delete from orders; commit; -- '"  # passes the check
    assert "The database said" in (await step_of(await open_with(query, write=True)))["error"]
    assert admin("select id from orders") == [("A1",)]


async def test_a_write_that_fails_past_the_cut_is_rolled_back(open_with, admin):
    query = "insert into orders select n % 1500, 1 from generate_series(1, 2000) n returning id"
    assert "duplicate key" in (await step_of(await open_with(query, write=True)))["error"]
    assert admin("select id from orders") == [("A1",)]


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
