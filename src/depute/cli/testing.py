"""test."""

import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

import typer

from depute.cli.common import (
    AsJson,
    Folder,
    enter,
    folder_of,
    print_json,
    printable,
    prints_aside,
    run_async,
)
from depute.cli.completing import test_files
from depute.core.errors import DeputeError

if TYPE_CHECKING:
    from depute.testing.running import Mode, Result

Files = Annotated[
    list[str] | None,
    typer.Argument(help="Files of tests/. The default is all.", autocompletion=test_files),
]
Matching = Annotated[
    str, typer.Option("--case", "-k", metavar="TEXT", help="Only cases with this in their name.")
]
PassRate = Annotated[
    float, typer.Option(min=0, max=1, help="The share of a case's tries that must pass.")
]


def test(
    files: Files = None,
    matching: Matching = "",
    repeat: Annotated[int, typer.Option(min=1, max=10_000, help="Tries of each case.")] = 1,
    pass_rate: PassRate = 1,
    record: Annotated[bool, typer.Option("--record", help="Keep the model's replies.")] = False,
    replay: Annotated[bool, typer.Option("--replay", help="Use those, and no model.")] = False,
    junit: Annotated[
        Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Write JUnit XML there.")
    ] = None,
    workspace: Folder = None,
    as_json: AsJson = False,
) -> None:
    """Run the workflow tests, on the drafts."""
    from depute.testing import run_tests

    if record and replay:
        raise DeputeError("Give --record or --replay, not both.")
    mode: Mode = "record" if record else "replay" if replay else "live"
    with _reported(junit and junit.absolute()) as results:
        chosen = run_tests(
            enter(folder_of(workspace)),
            files=files or (),
            matching=matching,
            mode=mode,
            repeat=repeat,
            pass_rate=pass_rate,
        )
        run_async(_collect(chosen, results, None if as_json else sys.stdout))
    failed = sum(not result.ok for result in results)
    totals = {"ok": not failed, "passed": len(results) - failed, "failed": failed}
    if as_json:
        print_json(totals | {"cases": results})
    else:
        print(f"{totals['passed']} passed, {failed} failed.")
    raise typer.Exit(1 if failed else 0)


async def _collect(
    coming: AsyncIterator["Result"], results: list["Result"], out: TextIO | None
) -> None:
    with prints_aside():
        async for result in coming:
            results.append(result)
            if out:
                _show(result, out)


@contextmanager
def _reported(junit: Path | None) -> Iterator[list["Result"]]:
    """Gives a list for the results, and writes them to `junit` however the tests end."""
    from depute.testing.junit import junit_xml

    if junit:  # so that a bad path shows before the models are paid, and no old report is read
        junit.parent.mkdir(parents=True, exist_ok=True)
        junit.write_bytes(b"")
    results: list[Result] = []
    fault = None
    try:
        yield results
    except BaseException as error:
        fault = str(error) or "The tests were interrupted."
        raise
    finally:
        if junit:
            junit.write_bytes(junit_xml(results, fault))


def _show(result: "Result", out: TextIO) -> None:
    rate = f" ({result.passed}/{result.tries}, {result.pass_rate:.0%})" if result.tries > 1 else ""
    head = f"{'pass' if result.ok else 'FAIL'}  {result.file}: {result.name}{rate}"
    print(printable("\n      ".join([head, *result.explained()])), file=out, flush=True)
