import sys

from tests.support.files import write_workspace
from tests.support.pages import write_page
from tests.support.process import depute


async def test_the_worked_example_of_a_new_kind_runs(tmp_path):
    write_page("CONTRIBUTING.md", write_workspace(tmp_path))
    # In a process of its own, so that the kind is registered for no other test.
    start = "import runpy; runpy.run_path('src/depute/nodes/tax.py'); runpy.run_module('depute')"
    ran = await depute(tmp_path, "run", "price", program=(sys.executable, "-c", start))
    assert ran.out == "₹495.0\n", ran.err
