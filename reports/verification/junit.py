"""A run's verdicts as JUnit XML, which CI services show: a test case for each claim."""

import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from symbvm.checks.engine.claim import Claim
from symbvm.checks.engine.findings import Verdict
from symbvm.checks.engine.results import Results

# XML 1.0 has no way to write these, even escaped.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def junit_xml(results: Results) -> str:
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name="symbvm", time=f"{results.seconds:.3f}")
    suite.set("timestamp", results.started.strftime("%Y-%m-%dT%H:%M:%S"))
    for topic in results.catalogue.topics:
        for claim in topic.claims:
            if claim.id in results.outcomes or claim.id in results.left_out:
                case = SubElement(suite, "testcase", classname=topic.heading, name=claim.id)
                _describe(case, claim, results)
    counted = {"tests": ".", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for name, tag in counted.items():
        suite.set(name, str(len(suite.findall(f"testcase/{tag}"))))
    ElementTree.indent(root)
    text = _FORBIDDEN.sub("\ufffd", ElementTree.tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'


def _describe(case: Element, claim: Claim, results: Results) -> None:
    outcome = results.outcomes.get(claim.id)
    case.set("time", f"{outcome.seconds if outcome else 0:.3f}")
    if outcome is None:
        SubElement(case, "skipped", message="Too slow for a quick run.")
        return
    account = f"{outcome.account()}\nRepeat with: {results.command(claim.id)}"
    if surprise := outcome.surprise(claim):
        SubElement(case, "error" if outcome.error else "failure", message=surprise).text = account
    elif outcome.verdict in (Verdict.NOT_CHECKABLE, Verdict.NOT_APPLICABLE):
        SubElement(case, "skipped", message=f"{outcome.verdict}: {outcome.reason}")
    else:
        verdict = f"{claim.id} is {outcome.verdict} ({results.scope(claim.id)})."
        SubElement(case, "system-out").text = f"{verdict}\n{account}"
