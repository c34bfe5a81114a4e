import sqlite3
from contextlib import closing

import pytest

from tests.support.files import flow

CONFIG = {"connections": {"shop": {"type": "sql", "url": "sqlite:///shop.db"}}}
COUNTING = "with recursive n(i) as (select 1 union all select i + 1 from n) "


@pytest.fixture
def query(build, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as shop:
        shop.executescript("create table orders (id text); insert into orders values ('A1')")

    async def run(text, inputs=None, **fields):
        mapped = {name: {"static": value} for name, value in (inputs or {}).items()}
        node = {"type": "sql", "connection": "shop", "query": text, "inputs": mapped, **fields}
        workspace = await build(config=CONFIG, main=flow(q=node))
        return (await workspace.run("main")).steps[1]

    return run


async def test_parameters_stay_data(query):
    step = await query("select id from orders where id = :id", {"id": "' or '1'='1"})
    assert step["output"] == {"rows": [], "count": 0, "truncated": False}


async def test_a_write_counts_its_rows_and_is_an_effect(query):
    step = await query("insert into orders values (:id)", {"id": "A2"}, write=True)
    assert (step["output"]["count"], step["effect"]) == (1, True)
    assert (await query("select id from orders"))["output"]["rows"] == [{"id": "A1"}, {"id": "A2"}]


@pytest.mark.parametrize(
    "text",
    [
        "delete from orders",
        "with gone as (select 1) delete from orders returning id",
        "attach database '{folder}/other.db' as other",
        "vacuum into '{folder}/other.db'",
        "pragma journal_mode = wal",
    ],
)
async def test_a_read_only_query_cannot_write(query, tmp_path, text):
    before = (tmp_path / "shop.db").read_bytes()
    assert (await query(text.format(folder=tmp_path)))["ok"] is False
    assert (tmp_path / "shop.db").read_bytes() == before
    assert not (tmp_path / "other.db").exists()


async def test_a_forgotten_write_is_named_by_the_check_and_by_the_run(query, build):
    node = {"type": "sql", "connection": "shop", "query": "DELETE from orders"}
    (problem,) = await (await build(config=CONFIG, main=flow(q=node))).check()
    assert (problem.severity, '"write: true"' in problem.message) == ("warning", True)
    assert '"write: true"' in (await query(node["query"]))["error"]


async def test_text_that_is_not_utf8_is_read_as_far_as_it_can_be(query):
    step = await query("select cast(x'636166e9' as text) as name")
    assert step["output"]["rows"] == [{"name": "caf\ufffd"}]


async def test_an_endless_result_is_cut_and_marked(query):
    output = (await query(COUNTING + "select i from n"))["output"]
    assert (output["count"], output["truncated"]) == (1000, True)


async def test_an_endless_query_is_stopped_at_its_timeout(query):
    step = await query(COUNTING + "select max(i) from n", timeout=0.1)
    assert step["error"] == '"shop" did not answer within 0.1 seconds. Nothing was done.'


async def test_a_missing_database_is_not_created(query, tmp_path):
    (tmp_path / "shop.db").unlink()
    assert 'no database file "shop.db"' in (await query("select 1", write=True))["error"]
    assert not (tmp_path / "shop.db").exists()


async def test_only_a_bare_colon_marks_a_parameter_and_no_column_is_lost(query):
    step = await query("select id, ' :no;' as id, :a /* :b */ as \":c\" from orders;", {"a": 1})
    assert step["output"]["rows"] == [{"id": "A1", "id_2": " :no;", ":c": 1}]


async def test_a_write_that_times_out_is_rolled_back_and_leaves_no_doubt(query):
    step = await query(COUNTING + "insert into orders select max(i) from n", write=True, timeout=1)
    assert "Nothing was done" in step["error"]
    assert (await query("delete from orders", write=True))["output"]["count"] == 1


async def test_a_write_counts_its_rows_however_it_begins(query):
    step = await query("with new as (select 'A2') insert into orders select * from new", write=True)
    assert step["output"]["count"] == 1
