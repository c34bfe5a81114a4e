"""Results as JUnit XML, which CI systems read."""

import re
from collections.abc import Sequence
from itertools import groupby
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from depute.testing.running import Result

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def junit_xml(results: Sequence[Result], fault: str | None = None) -> bytes:
    """`fault` is what stopped the tests. Left out, the report would look like a pass."""
    root = Element("testsuites", _totals(results), name="depute")
    for file, grouped in groupby(results, lambda result: result.file):
        cases = list(grouped)
        suite = SubElement(root, "testsuite", _totals(cases), name=file)
        for result in cases:
            _add_case(suite, result)
    if fault:
        suite = SubElement(root, "testsuite", name="depute", tests="1", failures="0", errors="1")
        case = SubElement(suite, "testcase", classname="depute", name="depute test")
        SubElement(case, "error", message=fault.partition("\n")[0]).text = fault
        root.attrib |= {"tests": str(len(results) + 1), "errors": "1"}
    indent(root)
    text = _NOT_XML.sub("\ufffd", tostring(root, "unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'.encode()


def _add_case(suite: Element, result: Result) -> None:
    place = {"classname": result.file, "file": result.file, "line": str(result.line)}
    case = SubElement(suite, "testcase", place, name=result.name, time=str(result.seconds))
    details = "\n".join([f"Passed {result.passed} of {result.tries}.", *result.explained()])
    if not result.ok:
        SubElement(case, "failure", message=result.failures[0].message).text = details
    elif result.tries > 1:
        SubElement(case, "system-out").text = details


def _totals(results: Sequence[Result]) -> dict[str, str]:
    return {
        "tests": str(len(results)),
        "failures": str(sum(not result.ok for result in results)),
        "errors": "0",
        "time": f"{sum(result.seconds for result in results):.3f}",
    }
