"""The child process that holds one local model.

It reads JSON lines and writes JSON lines. The first line in says what to load, and each later one
is a chat request, or `null` to stop the answer being written. Each line out has `text`, `done` or
`error`.
"""

import json
import logging
import os
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import huggingface_hub
import mistralrs

# Repositories also hold other formats of the same weights, mostly in subfolders.
WANTED_FILES: dict[str, Any] = {
    "allow_patterns": ["*.json", "*.jinja", "*.safetensors"],
    "ignore_patterns": ["*/*"],
}
DEFAULT_OPTIONS = {"in_situ_quant": "Q8_0", "token_source": "none"}
LONGEST_CAUSE = 200

Event = dict[str, Any]


def main() -> None:
    parent = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    _silence(sys.stdout.fileno())
    inbox: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(inbox,), daemon=True).start()
    for event in _serve(inbox):
        parent.write(json.dumps(event) + "\n")


def _listen(inbox: SimpleQueue[Any]) -> None:
    with os.fdopen(os.dup(sys.stdin.fileno())) as lines:
        for line in lines:
            inbox.put(json.loads(line))
    os._exit(0)  # the parent is gone, so even a download has no reason to go on


def _serve(inbox: SimpleQueue[Any]) -> Iterator[Event]:
    source = inbox.get()
    try:
        folder = source["folder"] or _download(source["name"])
    except Exception as error:
        yield {"error": f"It is not a folder, and could not be downloaded: {_cause(error)}"}
        return
    name = source["folder"] or source["name"]
    print(f"\nLoading {name}. This can take a minute.", file=sys.stderr, flush=True)
    _silence(sys.stderr.fileno())
    try:
        runner = _load(folder, source["options"])
    except Exception as error:
        yield {"error": f"It could not be loaded: {_cause(error)}"}
        return
    yield {"done": {}}
    while True:
        if request := inbox.get():
            try:
                yield from _answer(runner, request, inbox)
            except Exception as error:
                yield {"error": f"It could not answer: {_cause(error)}"}


def _download(name: str) -> Path:
    huggingface_hub.logging.set_verbosity(logging.ERROR)
    try:
        # The cache comes first, so that a start needs no network and never swaps the weights.
        return Path(huggingface_hub.snapshot_download(name, local_files_only=True, **WANTED_FILES))
    except FileNotFoundError:
        return Path(huggingface_hub.snapshot_download(name, **WANTED_FILES))


def _load(folder: Path, options: dict[str, Any]) -> mistralrs.Runner:
    # On a CPU the 16-bit types of most checkpoints are many times slower than this one.
    weights: Any = mistralrs.Which.Plain(str(folder), dtype=mistralrs.ModelDType.F32)
    return mistralrs.Runner(weights, **{**DEFAULT_OPTIONS, **options})


def _answer(
    runner: mistralrs.Runner, request: dict[str, Any], inbox: SimpleQueue[Any]
) -> Iterator[Event]:
    chunks: Any = runner.send_chat_completion_request(
        mistralrs.ChatCompletionRequest(
            model="default", stream=True, enable_thinking=False, **request
        )
    )
    totals = {}
    for chunk in chunks:
        if not inbox.empty():
            break
        choice = chunk.choices[0]
        if choice.delta.content:
            yield {"text": choice.delta.content}
        if chunk.usage:
            totals = {
                "cut_off": choice.finish_reason == "length",
                "input_tokens": chunk.usage.prompt_tokens,
                "output_tokens": chunk.usage.completion_tokens,
            }
    yield {"done": totals}


def _silence(descriptor: int) -> None:
    """The engine logs from native code, past `sys.stdout` and `logging`."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def _cause(error: BaseException) -> str:
    """The first line of the first error, which the libraries wrap in long general advice."""
    while error.__cause__:
        error = error.__cause__
    return str(error).strip().partition("\n")[0][:LONGEST_CAUSE] or type(error).__name__


if __name__ == "__main__":
    main()
