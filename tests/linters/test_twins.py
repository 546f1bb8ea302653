"""Which of two reports is told."""

import pytest

from lsptape.replay.fold.rules import Case
from lsptape.replay.fold.state import Finding, View
from lsptape.replay.fold.twins import mark_twins
from lsptape.replay.model.diagnostic import ERROR, HINT, WARNING, Diagnostic
from lsptape.replay.model.settings import RuleSettings


def report(server, code, severity=ERROR, line=1, start=1, message=""):
    return Diagnostic(line, start, line, start + 3, severity, server, code, message)


def kept(*reports, told=()):
    view = View(told=dict.fromkeys(told, 1))
    flags = {"read_only": False, "is_at_work": False, "is_applied": False, "fresh": True}
    cases = [
        Case(
            "a",
            Finding(each, 1, frozenset(), True),
            "",
            view,
            RuleSettings(),
            **flags,
            events=[],
            server=each.source,
            is_lint=each.source.endswith("lint"),
        )
        for each in reports
    ]
    mark_twins(cases)
    return [case.server for case in cases if not case.twin]


@pytest.mark.parametrize(
    ("lint", "checked"),
    [
        (report("lint", "F821"), report("types", "reportUndefinedVariable")),
        (report("lint", "F401"), report("types", "", message="'os' imported but unused")),
        (report("lint", "@typescript-eslint/no-unused-vars"), report("types", "6133")),
        (report("lint", "lint/correctness/noConstAssign"), report("types", "2588")),
        (report("lint", "lint/suspicious/noDuplicateObjectKeys"), report("types", "520")),
        (report("lint", "noUnknownProperty"), report("types", "unknownProperties")),
        (report("lint", "lint/suspicious/noDuplicateParameters"), report("types", "2300")),
        (report("lint", "no-dupe-args"), report("types", "2300")),
        (report("lint", "", message="Parsing error: Argument name clash"), report("types", "2300")),
        (report("lint", "F631"), report("types", "reportAssertAlwaysTrue")),
        (report("lint", "lint/correctness/useValidTypeof"), report("types", "2367")),
        (report("lint", "eslint(valid-typeof)"), report("types", "2367")),
        (report("lint", "", line=9, message="Unexpected token"), report("types", "1005")),
        (report("lint", "invalid-syntax", line=2), report("types", "", message='"(" not closed')),
        (report("lint", "PLE0117"), report("types", "invalid-syntax")),
    ],
)
def test_the_checkers_report_stands_for_both(lint, checked):
    assert kept(lint, checked) == ["types"]


@pytest.mark.parametrize(
    "lint",
    [report("lint", "F401"), report("lint", "F821", line=2), report("lint", "F821", start=9)],
)
def test_another_problem_or_place_is_no_twin(lint):
    assert kept(lint, report("types", "unresolved-reference")) == ["lint", "types"]


def test_a_hint_does_not_hide_what_fails_the_linter():
    assert kept(report("lint", "no-unused-vars"), report("types", "6133", HINT)) == ["lint"]


def test_what_was_told_is_not_told_again_unless_it_is_worse():
    error, warning = (report("lint", "no-undef", severity) for severity in (ERROR, WARNING))
    assert kept(error, report("types", "2304"), told=[error]) == ["lint"]
    assert kept(warning, report("types", "2304"), told=[warning]) == ["types"]


def test_two_linters_with_the_same_rule():
    reports = report("eslint", "no-debugger"), report("oxlint", "eslint(no-debugger)")
    assert kept(*reports) == ["eslint"]
