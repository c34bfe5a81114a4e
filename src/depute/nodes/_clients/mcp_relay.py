"""Runs an MCP server, and passes on each line of its output that is within the limit.

The SDK holds a line whole however long it is, so it is given this program to start. Only the
standard library is at hand here.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from typing import IO

MAX_BYTES = 16_000_000
START_BYTES = 1_000_000
TOO_LONG = -31_999  # outside the codes that JSON-RPC reserves

# A reply has three members, so its id is either before the long one or after it.
_VERSION = rb'"jsonrpc"\s*:\s*"2.0"'
_ID = rb'"id"\s*:\s*(\d+|"\d+")'
_OPENING = re.compile(rb'\s*\{(?:\s*(?:%b|%b)\s*,)*\s*"(?:result|error)"' % (_VERSION, _ID))
_ENDING = re.compile(rb"%b\s*(?:,\s*%b\s*)?\}\s*$" % (_ID, _VERSION))


def error_reply(id: object, code: int, message: str, data: object = None) -> bytes:
    error = {"code": code, "message": message, "data": data}
    return json.dumps({"jsonrpc": "2.0", "id": id, "error": error}).encode() + b"\n"


def stand_in(id: object, reply: bytes | bytearray) -> bytes:
    """What the SDK gets in place of a reply that is too long: an error that holds its start."""
    start = reply[:START_BYTES].decode(errors="ignore")
    return error_reply(id, TOO_LONG, f"its reply is over the limit of {MAX_BYTES:,} bytes", start)


def bounded(output: IO[bytes]) -> Iterator[bytes]:
    while line := output.readline(MAX_BYTES):
        if len(line) < MAX_BYTES or line.endswith(b"\n"):
            yield line
        elif (opening := _OPENING.match(line)) and opening[1]:
            yield stand_in(json.loads(opening[1]), line)  # at once, since the line may never end
            _skip(output)
        elif (ending := _ENDING.search((line[-200:] + _skip(output))[-200:])) and opening:
            yield stand_in(json.loads(ending[1]), line)


def _skip(output: IO[bytes]) -> bytes:
    """Reads to the end of the line, and gives its last bytes."""
    end = b""
    while not end.endswith(b"\n") and (piece := output.readline(65_536)):
        end = (end + piece)[-200:]
    return end


def main(program: str, *arguments: str) -> None:
    try:
        server = subprocess.Popen(
            [shutil.which(program) or program, *arguments], stdout=subprocess.PIPE
        )
    except OSError as error:
        sys.exit(f'"{program}" cannot be started: {error.strerror}.')
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # the server gets it too, and must be waited for
    assert server.stdout
    for line in bounded(server.stdout):
        sys.stdout.buffer.write(line)
        sys.stdout.buffer.flush()
    os.close(sys.stdout.fileno())  # tells the SDK now, even if the server lingers
    server.wait()


if __name__ == "__main__":
    main(*sys.argv[1:])
