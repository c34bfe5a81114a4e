import json

from tests.support.files import end, flow, python, write_workspace
from tests.support.process import depute


async def test_with_json_each_turn_is_one_line_of_data(tmp_path):
    main = flow(noise=python("noise", next="e"), e=end("{{ message }}!"))
    write_workspace(tmp_path, tools="@depute.tool\ndef noise(): print('noise')", main=main)
    done = await depute(tmp_path, "chat", "main", "--json", typed="one\n\ntwo\n")
    first, second = map(json.loads, done.out.splitlines())
    assert (done.code, first["reply"], second["reply"]) == (0, "one!", "two!")
    assert first["conversation"] == second["conversation"] is not None
