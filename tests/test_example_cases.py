"""The example's own tests/, with a script in place of its model."""

import re

from depute.app import scaffold
from depute.testing import ScriptedModel, call, run_tests

LOST_ORDER = """
workflow: support
cases:
  - name: a lost order is refunded
    message: The parcel for A7821 is lost, so please pay me back.
    ctx: {customer: {id: c1}}
    mock: {issue_credit: {ok: true}}
    expect:
      calls: [{name: request_refund, input: {order_id: A7821}}]
      branches: [in_window]
      reply_contains: ["450"]
"""


def front_line(request):
    """It picks a tool by the customer's words. The agents below repeat what they are given."""
    said = request.messages[-1].content
    if not request.tools:
        return said
    if said.endswith("?"):
        return call("ask_billing")
    return call("request_refund", order_id=re.search(r"[A-Z]\d{4}", said)[0])


async def test_the_examples_cases_pass_and_replay_and_change_nothing(tmp_path):
    scaffold.create(tmp_path, "acme")
    shop = (tmp_path / "shop.db").read_bytes()
    for mode in ("record", "replay"):
        results = [r async for r in run_tests(tmp_path, ScriptedModel(front_line), mode=mode)]
        assert [line for result in results for line in result.explained()] == []
        assert len(results) >= 5
    assert (tmp_path / "shop.db").read_bytes() == shop


async def test_a_case_that_mocks_only_the_payment_passes(tmp_path):
    scaffold.create(tmp_path, "acme")
    (tmp_path / "tests/support.yaml").write_text(LOST_ORDER)
    [result] = [r async for r in run_tests(tmp_path, ScriptedModel(front_line))]
    assert list(result.explained()) == []
